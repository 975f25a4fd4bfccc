// The fixed part of the substitute libcudart: it sends each call to the server, and executes the server's commands.
import {
  BROKER_SOCKET,
  COMMAND_WORDS,
  COMMANDS,
  MAX_ARGUMENTS,
  MAX_FRAMES,
  SOCKET_DIRECTORY_VARIABLE,
  THREAD_ROLES,
} from './protocol.js';

const ENUMERATORS = Object.entries({ ...COMMANDS, ...THREAD_ROLES }).map((entry) => entry.join(' = '));

/** C source that requires `constants`, an array of `int64_t`, and defines `forward_call` and `defer_call`. */
export const FORWARDER_SOURCE = String.raw`
enum { ${ENUMERATORS.join(', ')} };
typedef struct { uint64_t function, arguments[${MAX_ARGUMENTS}]; void *frames[${MAX_FRAMES}]; } Call;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t connection_key;
static int process_connection = -1;
static uint64_t server_id;
static __thread int connection = -1, is_service_thread;
/* Registrations wait for the first other call, so that a process that makes none needs no server. */
static Call *deferred_calls;
static size_t deferred_count, sent_count;

static void abort_program(const char *problem) {
  fprintf(stderr, "warpstep: %s: %s\n", problem, strerror(errno));
  raise(SIGKILL);
}

static void transfer_bytes(int descriptor, void *data, size_t bytes, int is_sending) {
  for (char *next = data; bytes > 0;) {
    ssize_t count = is_sending ? send(descriptor, next, bytes, MSG_NOSIGNAL) : recv(descriptor, next, bytes, 0);
    if (count > 0) next += count, bytes -= count;
    else if (count < 0 && errno == EFAULT) {
      fprintf(stderr, "warpstep: a CUDA call cannot %s the host memory at %p\n", is_sending ? "read" : "write", next);
      signal(SIGSEGV, SIG_DFL);
      kill(getpid(), SIGSEGV);
    } else if (count == 0 || errno != EINTR) {
      /* The server has ended, and the check says why. */
      fflush(NULL);
      raise(SIGKILL);
    }
  }
}

static void send_word(int descriptor, uint64_t word) { transfer_bytes(descriptor, &word, sizeof word, 1); }

/* Connects to the server with the process ID id, or to the check if id is 0. */
static int open_connection(uint64_t id) {
  struct sockaddr_un address = {AF_UNIX};
  const char *directory = getenv("${SOCKET_DIRECTORY_VARIABLE}");
  snprintf(address.sun_path, sizeof address.sun_path, id ? "%s/%lu" : "%s/${BROKER_SOCKET}", directory, id);
  int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  while (connect(descriptor, (struct sockaddr *)&address, sizeof address) != 0)
    if (errno != EINTR) abort_program("cannot connect to the check");
  return descriptor;
}

static uint64_t map_file(void *address, size_t bytes, uint64_t process, uint64_t file) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%lu/fd/%lu", process, file);
  int descriptor = open(path, O_RDWR);
  if (descriptor < 0) return errno;
  void *mapped = mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE, descriptor, 0);
  int status = mapped == address ? 0 : errno;
  close(descriptor);
  return status;
}

static void start_service_thread(int descriptor);

static uint64_t execute_commands(int descriptor) {
  for (uint64_t command[${COMMAND_WORDS}], *operands = command + 1;;) {
    transfer_bytes(descriptor, command, sizeof command, 0);
    void *address = (void *)operands[0];
    switch (command[0]) {
    case RETURN: return operands[0];
    case READ: case WRITE: transfer_bytes(descriptor, address, operands[1], command[0] == READ); break;
    case MAP: send_word(descriptor, map_file(address, operands[1], operands[2], operands[3])); break;
    case UNMAP: munmap(address, operands[1]); break;
    case ALLOCATE: send_word(descriptor, (uint64_t)malloc(operands[0])); break;
    case MEASURE_STRING: send_word(descriptor, strlen(address)); break;
    case INVOKE:
      ((void (*)(uint64_t, uint64_t, uint64_t))address)(operands[1], operands[2], operands[3]);
      send_word(descriptor, 0);
      break;
    case START_THREAD: {
      int callbacks = open_connection(server_id);
      send_word(callbacks, CALLBACKS);
      start_service_thread(callbacks);
      break;
    }
    case PRINT: {
      char *text = malloc(operands[0]);
      transfer_bytes(descriptor, text, operands[0], 0);
      fwrite(text, 1, operands[0], stdout);
      free(text);
    }
    }
  }
}

static void *run_service_thread(void *descriptor) {
  is_service_thread = 1;
  return (void *)execute_commands((intptr_t)descriptor);
}

static void start_service_thread(int descriptor) {
  pthread_t thread;
  sigset_t all_signals, previous_signals;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_SETMASK, &all_signals, &previous_signals);
  if ((errno = pthread_create(&thread, NULL, run_service_thread, (void *)(intptr_t)descriptor)))
    abort_program("cannot start a thread");
  pthread_sigmask(SIG_SETMASK, &previous_signals, NULL);
}

static uint64_t send_call(Call *call) {
  transfer_bytes(connection, call, sizeof *call, 1);
  return execute_commands(connection);
}

static uint64_t forward_call(Call *call) {
  if (is_service_thread) return cudaErrorNotPermitted;
  backtrace(call->frames, ${MAX_FRAMES});
  pthread_mutex_lock(&mutex);
  if (process_connection < 0) {
    process_connection = open_connection(0);
    send_word(process_connection, getpid());
    send_word(process_connection, (uint64_t)constants);
    server_id = execute_commands(process_connection);
    start_service_thread(process_connection);
  }
  if (connection < 0) {
    connection = open_connection(server_id);
    send_word(connection, CALLER);
    pthread_setspecific(connection_key, &connection);
  }
  while (sent_count < deferred_count) send_call(&deferred_calls[sent_count++]);
  pthread_mutex_unlock(&mutex);
  return send_call(call);
}

static uint64_t defer_call(Call *call) {
  pthread_mutex_lock(&mutex);
  deferred_calls = realloc(deferred_calls, (deferred_count + 1) * sizeof *call);
  deferred_calls[deferred_count++] = *call;
  pthread_mutex_unlock(&mutex);
  return call->arguments[0];
}

static void close_connection(void *unused) {
  close(connection);
  connection = -1;
}

/* A forked child gets a server of its own. */
static void reset_after_fork(void) {
  close_connection(NULL);
  close(process_connection);
  process_connection = -1;
  sent_count = 0;
  pthread_mutex_init(&mutex, NULL);
}

__attribute__((constructor)) static void initialize_library(void) {
  pthread_key_create(&connection_key, close_connection);
  pthread_atfork(NULL, NULL, reset_after_fork);
}

void warpstepExit(void);

__attribute__((destructor)) static void finalize_library(void) {
  if (process_connection >= 0) warpstepExit();
}
`;
