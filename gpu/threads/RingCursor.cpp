#include "gpu/threads/RingCursor.h"

#include "gpu/threads/Addresses.h"

using namespace mlir;

namespace heddle::tile {

RingCursor::RingCursor(ThreadBuilder &b, int64_t slots) : slots(slots) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(b.getKernel().getBody());
  for (Value *variable : {&slot, &lap}) {
    *variable = LLVM::AllocaOp::create(b, getStackPointerType(b),
                                       b.getI32Type(), b.i32(1));
    LLVM::StoreOp::create(b, b.i32(0), *variable);
  }
}

RingCursor::Position RingCursor::take(ThreadBuilder &b) const {
  Type i32 = b.getI32Type();
  Value oldSlot = LLVM::LoadOp::create(b, i32, slot);
  Value oldLap = LLVM::LoadOp::create(b, i32, lap);
  Value next = arith::AddIOp::create(b, oldSlot, b.i32(1));
  Value wraps =
      arith::CmpIOp::create(b, arith::CmpIPredicate::eq, next, b.i32(slots));
  LLVM::StoreOp::create(b, arith::SelectOp::create(b, wraps, b.i32(0), next),
                        slot);
  LLVM::StoreOp::create(
      b,
      arith::XOrIOp::create(b, oldLap, arith::ExtUIOp::create(b, i32, wraps)),
      lap);
  return {arith::IndexCastUIOp::create(b, b.getIndexType(), oldSlot), oldLap};
}

Value RingCursor::peek(ThreadBuilder &b) const {
  return arith::IndexCastUIOp::create(
      b, b.getIndexType(), LLVM::LoadOp::create(b, b.getI32Type(), slot));
}

void RingCursor::skip(ThreadBuilder &b, Value count) const {
  // Two laps come back to the same position.
  Value sum =
      arith::AddIOp::create(b, LLVM::LoadOp::create(b, b.getI32Type(), slot),
                            b.i32(b.apply(b.dim(0) % (2 * slots), count)));
  Value laps = arith::DivUIOp::create(b, sum, b.i32(slots));
  LLVM::StoreOp::create(b, arith::RemUIOp::create(b, sum, b.i32(slots)), slot);
  LLVM::StoreOp::create(
      b,
      arith::XOrIOp::create(b, LLVM::LoadOp::create(b, b.getI32Type(), lap),
                            arith::AndIOp::create(b, laps, b.i32(1))),
      lap);
}

} // namespace heddle::tile
