// What a build without the HIP headers has instead of a HIP device.

#include "runtime/hip/Hip.h"
#include "support/Message.h"

namespace heddle::runtime {

std::shared_ptr<Device> openHipDevice(int) {
  fail("this Heddle was built without the HIP headers; install "
       "libamdhip64-dev or set ROCM_PATH, and build it again");
}

} // namespace heddle::runtime
