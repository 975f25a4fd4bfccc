// Runs the scenario that the first argument names.
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <string>
#include "correct.cuh"
#include "mistakes.cuh"

__global__ void countForever(unsigned long long *counter) { for (;;) atomicAdd(counter, 1); }

int main(int, char **arguments) {
  std::string scenario = arguments[1];
  if (scenario == "correct") {
    // A child that is forked before the first call has a device of its own.
    int status;
    if (fork() == 0) runCorrectUses();
    else return wait(&status), status != 0;
  } else if (scenario == "rejected") runRejectedCalls();
  else if (scenario == "handshake") runHandshake();
  else if (scenario == "mistakes") runRejectedCalls(), runMistakes();
  else if (scenario == "texture") cudaDestroyTextureObject(0);
  else {
    unsigned long long *counter;
    CHECK(cudaMallocManaged(&counter, sizeof *counter));
    countForever<<<1, 1>>>(counter);
    while (*(volatile unsigned long long *)counter == 0) usleep(1000);
    if (scenario == "crash") raise(SIGSEGV);
    // The process leaves the check's process group, as a test runner's children may.
    if (fork() == 0) setsid(), cudaFree(nullptr), fclose(fopen("started", "w")), pause();
    cudaDeviceSynchronize();
  }
}
