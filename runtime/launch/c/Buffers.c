// Where a call's buffers lie, and whether they keep out of each other's way.

#include "runtime/launch/c/Launcher.h"

#include <inttypes.h>

static void fillSlots(Call *call) {
  const Function *function = call->function;
  const Module *module = call->module;
  int64_t *slot = call->slots + 1;
  for (int i = 0; i < function->sizeCount; ++i)
    *slot++ = call->sizes[i];
  for (int i = 0; i < function->termCount; ++i) {
    const Term *term = &function->terms[i];
    if (!term->countsMultiprocessors)
      *slot++ = compute(term->op, getValue(call->slots, term->lhs),
                        getValue(call->slots, term->rhs));
    else if (!module)
      *slot++ = kUndefined;
    else if (term->kernel == kWholeGpu)
      *slot++ = module->gpu.multiprocessors;
    else
      *slot++ = module->kernels[term->kernel].multiprocessors;
  }
}

static Place measure(Call *call, const Buffer *buffer) {
  Place place = {.buffer = buffer};
  bool isEmpty = false;
  for (int i = 0; i < buffer->rank; ++i) {
    int64_t size = getValue(call->slots, buffer->shape[i]);
    if (!holds(call, compute(kAtMost, 0, size)))
      HEDDLE_REFUSE(call, "dimension %d of %s has the negative size %" PRId64,
                    i, buffer->name, size);
    isEmpty |= size == 0;
  }
  if (isEmpty)
    return place;

  const int64_t offset = getValue(call->slots, buffer->offset);
  int64_t first = offset, last = offset;
  for (int i = 0; i < buffer->rank; ++i) {
    int64_t size = getValue(call->slots, buffer->shape[i]);
    int64_t stride = getValue(call->slots, buffer->strides[i]);
    // Kernels take a dynamic stride to be positive, as a tensor map's must be.
    if (size > 1 && buffer->strides[i].slot &&
        !holds(call, compute(kAtMost, 1, stride)))
      HEDDLE_REFUSE(
          call, "dimension %d of %s needs a positive stride, but has %" PRId64,
          i, buffer->name, stride);
    int64_t reach = compute(kMul, compute(kAdd, size, -1), stride);
    first = compute(kAdd, first, compute(kMin, reach, 0));
    last = compute(kAdd, last, compute(kMax, reach, 0));
  }
  if (!holds(call, compute(kAtMost, 0, first)))
    HEDDLE_REFUSE(call,
                  "%s has elements before its address: its offset is %" PRId64,
                  buffer->name, offset);
  place.end = compute(kMul, compute(kAdd, last, 1), buffer->elementBytes);
  if (buffer->packing)
    place.end = compute(kCeilDiv, place.end, buffer->packing);
  if (holds(call, place.end))
    place.begin = first * buffer->elementBytes;
  return place;
}

HEDDLE_SHARED bool launcherMeasureBuffers(Call *call) {
  fillSlots(call);
  for (int i = 0; i < call->function->bufferCount; ++i)
    call->places[i] = measure(call, &call->function->buffers[i]);
  return call->outcome.status == kOk;
}

// From here on, buffers are measured and not empty, so nothing overflows.
// The steps of a packed buffer are counted as if each element had a byte. That
// only makes it seem wider, and it has no gaps for another buffer to lie in.

// In bytes, between neighbours along a dimension. 0 if there are none.
static int64_t getStep(const int64_t *slots, const Buffer *buffer, int dim) {
  if (getValue(slots, buffer->shape[dim]) == 1)
    return 0;
  return llabs(getValue(slots, buffer->strides[dim])) * buffer->elementBytes;
}

// In bytes, from the first element to the last along a dimension.
static int64_t getReach(const int64_t *slots, const Buffer *buffer, int dim) {
  return (getValue(slots, buffer->shape[dim]) - 1) *
         getStep(slots, buffer, dim);
}

// Whether each stride steps over all that the smaller ones reach.
static bool keepsElementsApart(const int64_t *slots, const Buffer *buffer) {
  for (int dim = 0; dim < buffer->rank; ++dim) {
    int64_t step = getStep(slots, buffer, dim), reach = 0;
    for (int other = 0; other < buffer->rank; ++other)
      if (other != dim && getStep(slots, buffer, other) <= step)
        reach += getReach(slots, buffer, other);
    if (getValue(slots, buffer->shape[dim]) > 1 && step <= reach)
      return false;
  }
  return true;
}

static uintptr_t getStart(const Place *place) {
  return place->address + (uintptr_t)place->begin;
}

// Whether each element of the one lies where that of the other does.
static bool coincide(const int64_t *slots, const Place *a, const Place *b) {
  const Buffer *x = a->buffer, *y = b->buffer;
  bool areAlike = getStart(a) == getStart(b) && x->rank == y->rank &&
                  x->elementBytes == y->elementBytes &&
                  x->packing == y->packing;
  for (int dim = 0; areAlike && dim < x->rank; ++dim) {
    int64_t size = getValue(slots, x->shape[dim]);
    areAlike = size == getValue(slots, y->shape[dim]) &&
               (size == 1 || getValue(slots, x->strides[dim]) ==
                                 getValue(slots, y->strides[dim]));
  }
  return areAlike;
}

// With memory seen as rows of `pitch` bytes, how many columns a buffer spans.
static int64_t getWidth(const int64_t *slots, const Buffer *buffer,
                        int64_t pitch) {
  int64_t width = buffer->elementBytes;
  for (int dim = 0; dim < buffer->rank; ++dim)
    if (getStep(slots, buffer, dim) % pitch != 0)
      width += getReach(slots, buffer, dim);
  return width;
}

// Whether one of `a`'s strides is a pitch at which the two have different
// columns, as the left and right halves of a matrix do.
static bool interleave(const int64_t *slots, const Place *a, const Place *b) {
  for (int dim = 0; dim < a->buffer->rank; ++dim) {
    int64_t pitch = getStep(slots, a->buffer, dim);
    if (pitch == 0)
      continue;
    int64_t gap = (int64_t)(getStart(b) % (uint64_t)pitch) -
                  (int64_t)(getStart(a) % (uint64_t)pitch);
    gap += gap < 0 ? pitch : 0;
    if (getWidth(slots, a->buffer, pitch) <= gap &&
        getWidth(slots, b->buffer, pitch) <= pitch - gap)
      return true;
  }
  return false;
}

static bool areApart(const int64_t *slots, const Place *a, const Place *b) {
  return b->end == 0 || a->address + (uintptr_t)a->end <= getStart(b) ||
         b->address + (uintptr_t)b->end <= getStart(a) ||
         interleave(slots, a, b) || interleave(slots, b, a);
}

HEDDLE_SHARED bool launcherCheckOverlaps(Call *call, int count) {
  const Place *places = call->places;
  // Backwards, so that a message blames a result rather than an argument.
  for (int i = count - 1; i >= 0 && call->outcome.status == kOk; --i) {
    const Buffer *written = places[i].buffer;
    if (!written->isWritten || places[i].end == 0)
      continue;
    char strides[kListBytes];
    if (!keepsElementsApart(call->slots, written))
      HEDDLE_REFUSE(call,
                    "%s is written, but its strides %s let elements share "
                    "memory; pass a copy",
                    written->name,
                    launcherFormatList(strides, call->slots, written->strides,
                                       written->rank));
    bool isWorkspace = i == call->function->bufferCount;
    for (int j = 0; j < count; ++j) {
      const Buffer *other = places[j].buffer;
      if (j == i || areApart(call->slots, &places[i], &places[j]))
        continue;
      if (isWorkspace || !other->mayBeOverwritten ||
          !coincide(call->slots, &places[i], &places[j]))
        HEDDLE_REFUSE(call,
                      "%s shares memory with %s; give it memory of its own",
                      written->name, other->name);
    }
  }
  return call->outcome.status == kOk;
}
