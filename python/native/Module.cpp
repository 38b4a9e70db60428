// The extension module `heddle.libheddle`, which heddle/libheddle.pyi
// documents.

#include "python/native/Function.h"
#include "runtime/bundle/ManifestJson.h"
#include "runtime/launch/Platform.h"
#include "support/Message.h"

#include <dlpack/dlpack.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>

namespace nb = nanobind;
using namespace nb::literals;
using namespace heddle::runtime;

namespace heddle::python {
namespace {

/// The platform, and the GPU's ordinal.
using Location = std::pair<std::string, int>;

struct View : ArrayView {
  Location device;
  bool countsElements = false;
};

std::vector<int64_t> getDenseStrides(const std::vector<int64_t> &shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t dim = shape.size(); dim-- > 1;)
    strides[dim - 1] = strides[dim] * shape[dim];
  return strides;
}

/// Pinned memory is the host's, and managed memory the GPU's.
Location locate(DLDevice device) {
  switch (device.device_type) {
  case kDLCPU:
  case kDLCUDAHost:
  case kDLROCMHost:
    return {"cpu", 0};
  case kDLCUDA:
  case kDLCUDAManaged:
    return {"cuda", device.device_id};
  case kDLROCM:
    return {"hip", device.device_id};
  default:
    throw nb::buffer_error(concat("Heddle cannot run on DLPack's device type ",
                                  static_cast<int>(device.device_type))
                               .c_str());
  }
}

View readDlpack(const nb::capsule &capsule) {
  const DLTensor &tensor =
      static_cast<DLManagedTensor *>(capsule.data("dltensor"))->dl_tensor;
  View view;
  view.device = locate(tensor.device);
  view.address = static_cast<std::byte *>(tensor.data) + tensor.byte_offset;
  view.shape.assign(tensor.shape, tensor.shape + tensor.ndim);
  if (tensor.strides)
    view.strides.assign(tensor.strides, tensor.strides + tensor.ndim);
  else
    view.strides = getDenseStrides(view.shape);
  return view;
}

/// Copies, which can be used without the GIL.
std::vector<ArrayView> getArrays(const nb::list &views) {
  std::vector<ArrayView> arrays;
  arrays.reserve(views.size());
  for (nb::handle view : views)
    arrays.push_back(nb::cast<const View &>(view));
  return arrays;
}

/// A path is any bytes, and need not be UTF-8.
std::string getPath(const nb::bytes &path) {
  return {path.c_str(), path.size()};
}

/// Binds a method that takes arrays and files.
template <auto Method>
void exchangeFiles(const Function &function, const nb::list &views,
                   const std::vector<nb::bytes> &paths) {
  std::vector<ArrayView> arrays = getArrays(views);
  std::vector<std::string> files;
  files.reserve(paths.size());
  for (const nb::bytes &path : paths)
    files.push_back(getPath(path));
  nb::gil_scoped_release release;
  (function.*Method)(arrays, files);
}

void setError(const char *name, const std::string &message) {
  nb::object type = nb::module_::import_("heddle._errors").attr(name);
  nb::object text = nb::bytes(message.data(), message.size())
                        .attr("decode")("utf-8", "replace");
  PyErr_SetObject(type.ptr(), text.ptr());
}

void translate(const std::exception_ptr &exception, void *) {
  try {
    std::rethrow_exception(exception);
  } catch (const ArgumentError &error) {
    setError("ArgumentError", error.what());
  } catch (const Error &error) {
    setError("Error", error.what());
  } catch (const std::logic_error &error) {
    setError("Error", concat("internal error: ", error.what()));
  }
}

void bindView(nb::module_ &module) {
  nb::class_<View>(module, "View")
      .def(
          "__init__",
          [](View *self, Location device, uintptr_t address,
             std::vector<int64_t> shape,
             std::optional<std::vector<int64_t>> given, bool countsElements) {
            std::vector<int64_t> strides =
                given ? *given : getDenseStrides(shape);
            if (strides.size() != shape.size())
              throw nb::value_error("a view needs a stride for each size");
            new (self) View{{std::bit_cast<std::byte *>(address),
                             std::move(shape), std::move(strides)},
                            std::move(device),
                            countsElements};
          },
          "device"_a, "address"_a, "shape"_a, "strides"_a = nb::none(),
          "counts_elements"_a = false)
      .def_ro("device", &View::device)
      .def_prop_ro("address",
                   [](const View &view) {
                     return reinterpret_cast<uintptr_t>(view.address);
                   })
      .def_ro("shape", &View::shape)
      .def_ro("strides", &View::strides)
      .def_ro("counts_elements", &View::countsElements);
  module.def("read_dlpack", readDlpack);
}

/// Whatever may wait, for a driver or for a `Function`'s locks, does so without
/// the GIL.
void bindFunction(nb::module_ &module) {
  nb::class_<Function>(module, "Function")
      .def("__init__",
           [](Function *self, const nb::bytes &folder) {
             std::string path = getPath(folder);
             nb::gil_scoped_release release;
             new (self) Function(path);
           })
      .def_prop_ro("manifest",
                   [](const Function &function) {
                     return printManifest(function.getManifest());
                   })
      .def("check_gpu",
           [](const Function &function) {
             nb::gil_scoped_release release;
             getDevice(std::nullopt, function.getManifest().target, 0);
           })
      .def(
          "plan",
          [](Function &function, const nb::list &views,
             std::optional<int> gpu) {
            std::vector<ArrayView> arrays = getArrays(views);
            nb::gil_scoped_release release;
            std::shared_ptr<const Plan> plan = function.plan(arrays, gpu);
            return std::pair(plan->shapes, plan->workspaceBytes);
          },
          "views"_a, "gpu"_a.none())
      .def("launch",
           [](Function &function, const nb::list &views, int gpu,
              uintptr_t workspace, size_t bytes, uintptr_t stream) {
             std::vector<ArrayView> arrays = getArrays(views);
             nb::gil_scoped_release release;
             function.launch(arrays, gpu,
                             {std::bit_cast<std::byte *>(workspace), bytes},
                             std::bit_cast<Stream>(stream));
           })
      .def("run_from_host",
           [](Function &function, const nb::list &views) {
             std::vector<ArrayView> arrays = getArrays(views);
             nb::gil_scoped_release release;
             function.runFromHost(arrays);
           })
      .def("save_inputs", exchangeFiles<&Function::saveInputs>)
      .def("load_outputs", exchangeFiles<&Function::loadOutputs>);
}

} // namespace
} // namespace heddle::python

NB_MODULE(libheddle, module) {
  // Functions are meant to live until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(heddle::python::translate);
  heddle::python::bindView(module);
  heddle::python::bindFunction(module);
  module.def("find_target", [] {
    nb::gil_scoped_release release;
    return getDevice(std::nullopt, std::nullopt, 0)->getTarget();
  });
}
