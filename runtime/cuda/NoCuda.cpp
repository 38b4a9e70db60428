// What a build without the CUDA headers has instead of a CUDA device.

#include "runtime/cuda/Cuda.h"
#include "support/Message.h"

namespace heddle::runtime {

std::shared_ptr<Device> openCudaDevice(int) {
  fail("this Heddle was built without the CUDA toolkit's headers; set "
       "CUDA_HOME and build it again");
}

} // namespace heddle::runtime
