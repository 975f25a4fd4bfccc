// Times every driver of a loop with many launch configurations, and reports the fastest of each.
#pragma once
#include <map>
#include <set>

#include "loop-drivers.cuh"

inline int getMultiprocessorCount() {
  int count;
  CHECK(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
  return count;
}

class LoopTuner {
 public:
  // Adds one variant of `loop`. `maxItems`, the work of its largest round, bounds the launch configurations.
  template <class Loop>
  void addVariant(Loop loop, int firstItems, int maxItems, const std::string& version = "") {
    Control* state = control.data;
    const auto addDriver = [&](const char* driver, auto kernel, auto prepare) {
      for (const LaunchConfig config : listLaunchConfigs(kernel, maxItems, false)) {
        addCandidate(driver, config, version, [=] { return prepare(config); });
      }
    };
    const auto createHostPreparer = [=](HostWait wait) {
      return [=](LaunchConfig config) { return createHostLoop(loop, state, config, firstItems, wait); };
    };
    const auto prepareGraphLoop = [=](LaunchConfig config) { return createGraphLoop(loop, state, config); };
    addDriver("host loop", runHostRound<Loop>, createHostPreparer(HostWait::Synchronize));
    addDriver("host loop, polling", runHostRound<Loop>, createHostPreparer(HostWait::Poll));
    addDriver("graph WHILE", runGraphRound<Loop>, prepareGraphLoop);
    addCooperativeVariant(loop, maxItems, version);
    addResidentKernel("hand-fused", runFusedLoop<Loop>, loop, maxItems, version);
  }

  // Like `addVariant`, for the cooperative groups driver alone.
  template <class Loop>
  void addCooperativeVariant(Loop loop, int maxItems, const std::string& version = "") {
    addResidentKernel("cooperative groups", runCooperativeLoop<Loop>, loop, maxItems, version);
  }

  // Adds a cooperative `kernel`, whose parameters are `loop` and the `Control`, with each launch configuration.
  template <class Kernel, class Loop>
  void addResidentKernel(const char* driver, Kernel kernel, Loop loop, int maxItems,
                         const std::string& version = "") {
    Control* state = control.data;
    for (const LaunchConfig config : listLaunchConfigs(kernel, maxItems, true)) {
      addCandidate(driver, config, version,
                   [=]() -> Work { return [=] { launchKernel(kernel, config, loop, state); }; });
    }
  }

  // Adds `loop`, which has `items` in each round, under `name` and with only the cooperative groups driver.
  template <class Loop>
  void addCooperativeLoop(const char* name, Loop loop, int items) {
    for (const LaunchConfig config : listLaunchConfigs(runCooperativeLoop<Loop>, items, true))
      addKernel(name, runCooperativeLoop<Loop>, config, loop);
  }

  // Adds a `kernel` that runs the whole loop in one launch. Its last parameter is the `Control`.
  template <class Kernel, class... Values>
  void addKernel(const char* name, Kernel kernel, LaunchConfig config, Values... values) {
    Control* state = control.data;
    addCandidate(name, config, "",
                 [=]() -> Work { return [=] { launchKernel(kernel, config, values..., state); }; });
  }

  // `answer` returns the array that holds the result after a given round count. Returns whether all drivers
  // ran.
  template <class Answer>
  bool runCandidates(const std::string& outputDirectory, int samples, const Work& resetLoop,
                     Answer answer) const {
    const Work reset = [&] {
      resetLoop();
      control.fillWithZeros();
    };
    bool allRan = true;
    for (const auto& entry : candidates) {
      const std::string& driver = entry.first;
      allRan &= tryMeasurement(driver, [&] {
        // The fastest candidate is timed again, to remove selection bias.
        const Candidate& best = findFastest(entry.second, reset);
        const double microseconds = measureMedianMicroseconds(samples, reset, best.prepare());
        const int rounds = control.copyToHost()[0].rounds;
        reportResult(outputDirectory, {driver, microseconds, rounds, best.tuning},
                     answer(rounds).copyToHost());
      });
    }
    return allRan;
  }

 private:
  struct Candidate {
    std::string tuning;
    std::function<Work()> prepare;
  };

  const Array<Control> control = Array<Control>::allocateElements(1);
  std::map<std::string, std::vector<Candidate>> candidates;

  void addCandidate(const char* driver, LaunchConfig config, const std::string& version,
                    std::function<Work()> prepare) {
    const std::string size = std::to_string(config.blocks.x) + " x " + std::to_string(config.threads.x);
    candidates[driver].push_back({size + version, prepare});
  }

  // Covers one, two and four items per thread, one block per multiprocessor, and all co-resident blocks.
  template <class Kernel>
  static std::vector<LaunchConfig> listLaunchConfigs(Kernel kernel, int items, bool cooperative) {
    const int multiprocessors = getMultiprocessorCount();
    std::vector<LaunchConfig> configs;
    for (const int threads : {128, 256, 512, 1024}) {
      int blocksPerMultiprocessor;
      CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocksPerMultiprocessor, kernel, threads, 0));
      if (blocksPerMultiprocessor == 0) continue;
      const int resident = blocksPerMultiprocessor * multiprocessors;
      const int needed = getBlockCount(items, threads);
      const int maxBlocks = cooperative ? std::min(needed, resident) : needed;
      std::set<int> counts;
      for (const int itemsPerThread : {1, 2, 4})
        counts.insert(std::min(getBlockCount(needed, itemsPerThread), maxBlocks));
      for (const int blocks : {multiprocessors, resident}) counts.insert(std::min(blocks, maxBlocks));
      for (const int blocks : counts) configs.push_back({dim3(blocks), dim3(threads), cooperative});
    }
    return configs;
  }

  static const Candidate& findFastest(const std::vector<Candidate>& all, const Work& reset) {
    std::vector<double> times;
    for (const Candidate& candidate : all)
      times.push_back(measureMedianMicroseconds(1, reset, candidate.prepare()));
    return all[std::min_element(times.begin(), times.end()) - times.begin()];
  }
};
