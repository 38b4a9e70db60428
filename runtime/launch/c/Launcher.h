// Loads and launches a `Function`, on any vendor's driver.
//
// This is the one launcher. Heddle's runtime compiles it, and fills its tables
// from a manifest. A bundle's C file is the same text, with the tables as
// static data. So it is plain C11, and has no writable global.

#ifndef HEDDLE_RUNTIME_LAUNCH_C_LAUNCHER_H
#define HEDDLE_RUNTIME_LAUNCH_C_LAUNCHER_H

#include "runtime/launch/c/Tables.h"

#include <stdalign.h>

// A bundle's C file makes it `static`, so that several link into one program.
#ifndef HEDDLE_SHARED
#define HEDDLE_SHARED
#endif

#ifdef __GNUC__
#define HEDDLE_FORMAT(at) __attribute__((format(printf, at, (at) + 1)))
#else
#define HEDDLE_FORMAT(at)
#endif

#ifdef __cplusplus
namespace heddle::runtime::launcher {
extern "C" {
#endif

//===-- Failures ----------------------------------------------------------===//

// With the values of `heddle_status`.
typedef enum {
  kOk,
  kInvalidArgument,
  kUnsupportedGpu,
  kOutOfMemory,
  kDriverError
} Status;

enum { kMessageBytes = 4096, kListBytes = 256 };

// The first failure of a series of steps. Those after it do nothing, but for
// the ones that give something back.
typedef struct {
  Status status;
  // It has room for `kMessageBytes`, and is written only on a failure.
  char *message;
} Outcome;

// Does nothing after an earlier failure.
HEDDLE_FORMAT(3)
HEDDLE_SHARED void launcherFail(Outcome *outcome, Status status,
                                const char *format, ...);

// Adds to a string that has room for `bytes`, as far as that allows.
HEDDLE_FORMAT(3)
HEDDLE_SHARED void launcherAppend(char *text, size_t bytes, const char *format,
                                  ...);

//===-- Drivers -----------------------------------------------------------===//

typedef struct {
  int device;
  // CUDA's alone.
  void *context;
  bool retainsContext;

  char name[256];
  // Such as "sm_90" or "gfx942".
  char architecture[32];
  int multiprocessors;
  int64_t l2Bytes;
} Gpu;

typedef struct {
  void *function;
  // How many of them a wave of its blocks can use.
  int multiprocessors;
} LoadedKernel;

// The bytes of one kernel parameter.
typedef union {
  uintptr_t pointer;
  int64_t scalar;
  alignas(128) unsigned char tensorMap[128];
} Argument;

typedef struct Driver {
  // Takes the calling thread's GPU, or else GPU 0.
  void (*open)(Outcome *, Gpu *);
  // Given `device`, fills in the name and all after it. It needs no `open`.
  void (*identify)(Outcome *, Gpu *);
  void (*close)(Outcome *, const Gpu *);

  // Makes the GPU the calling thread's, until `leave`. All below needs that.
  bool (*enter)(Outcome *, const Gpu *, int *before);
  void (*leave)(Outcome *, const Gpu *, int before);

  void *(*loadCode)(Outcome *, const Gpu *, const Function *);
  void (*unloadCode)(Outcome *, void *code);
  void (*loadKernel)(Outcome *, const Gpu *, void *code, const Kernel *,
                     LoadedKernel *);

  uintptr_t (*allocate)(Outcome *, size_t bytes);
  void (*release)(Outcome *, uintptr_t address);
  // Waits for the copy, and for no other work.
  void (*upload)(Outcome *, uintptr_t to, const char *from, size_t bytes);

  // Null if `loadKernel` refuses tensor maps.
  void (*encodeTensorMap)(Outcome *, const TensorMap *, const int64_t *slots,
                          uintptr_t address, Argument *);
  void (*launch)(Outcome *, const Kernel *, const LoadedKernel *,
                 const unsigned grid[3], void *stream, void **arguments);
} Driver;

//===-- Modules -----------------------------------------------------------===//

// A function on one GPU. Nothing in it changes between loading and unloading.
typedef struct Module {
  const Function *function;
  const Driver *driver;
  Gpu gpu;
  void *code;
  // By their positions in the function.
  LoadedKernel *kernels;
  uintptr_t *constants;
  // Where an empty buffer lies if it has no address: a tensor map needs one.
  uintptr_t nowhere;
} Module;

// Whether code for the target runs on the architecture.
HEDDLE_SHARED bool launcherSuits(const char *target, const char *architecture);

// On the calling thread's GPU, or else on GPU 0. Null on a failure.
HEDDLE_SHARED Module *launcherLoad(Outcome *outcome, const Function *function,
                                   const Driver *driver);
HEDDLE_SHARED void launcherUnload(Outcome *outcome, Module *module);

//===-- Calls -------------------------------------------------------------===//

// Where a buffer lies in a call.
typedef struct {
  const Buffer *buffer;
  // What a kernel gets.
  uintptr_t address;
  // In bytes from `address`: its first element, and the end of its last.
  int64_t begin, end;
} Place;

// All that a call reads and changes. The caller lends the memory, so that a
// launch allocates nothing and threads may share a module.
typedef struct {
  const Function *function;
  // It may be null where the call is only checked.
  const Module *module;
  const int64_t *sizes;
  // Of the first buffers. Constants that are left out are the module's.
  const void *const *pointers;
  int pointerCount;
  Outcome outcome;

  // Room for slot 0, the sizes and the terms.
  int64_t *slots;
  // Room for the buffers and the workspace.
  Place *places;
  // Room for the parameters of any one kernel.
  Argument *arguments;
  void **argumentAddresses;
} Call;

// Fills the slots, and each buffer's place but for its address.
HEDDLE_SHARED bool launcherMeasureBuffers(Call *call);

// Refuses a written buffer that shares memory with itself or with another,
// among the first `count` places.
HEDDLE_SHARED bool launcherCheckOverlaps(Call *call, int count);

// Checks the sizes, and gives the variant that serves them. Null on a failure.
HEDDLE_SHARED const Variant *launcherPlan(Call *call);

// Checks everything, so that a wrong argument launches nothing, and then queues
// the kernels.
HEDDLE_SHARED void launcherLaunch(Call *call, void *workspace,
                                  size_t workspaceBytes, void *stream);

static inline int64_t getValue(const int64_t *slots, Size size) {
  return size.slot ? slots[size.slot] : size.constant;
}

// Writes "[2, 3]" in `text`, and returns that.
HEDDLE_SHARED const char *launcherFormatList(char text[kListBytes],
                                             const int64_t *slots,
                                             const Size *sizes, int count);

#define HEDDLE_REFUSE(call, ...)                                               \
  launcherFail(&(call)->outcome, kInvalidArgument, __VA_ARGS__)

// Refuses an undefined number. True if it is not 0, and all is still well.
static inline bool holds(Call *call, int64_t condition) {
  if (condition == kUndefined)
    HEDDLE_REFUSE(call,
                  "arithmetic on the sizes overflows 64 bits, or divides by 0");
  return call->outcome.status == kOk && condition;
}

#ifdef __cplusplus
}
} // namespace heddle::runtime::launcher
#endif

#endif // HEDDLE_RUNTIME_LAUNCH_C_LAUNCHER_H
