// A warp writes each row of a tile to shared memory, and reads each column.
func.func @transpose(%in: memref<32x32xf32>, %out: memref<32x32xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%x, %y, %z) in (%sx = %rows, %sy = %c1, %sz = %c1) {
    %tile = memref.alloc() : memref<32x32xf32, #gpu.address_space<workgroup>>
    scf.for %i = %c0 to %rows step %c1 {
      %value = memref.load %in[%i, %x] : memref<32x32xf32>
      memref.store %value, %tile[%i, %x] : memref<32x32xf32, #gpu.address_space<workgroup>>
    }
    gpu.barrier
    scf.for %i = %c0 to %rows step %c1 {
      %value = memref.load %tile[%x, %i] : memref<32x32xf32, #gpu.address_space<workgroup>>
      memref.store %value, %out[%i, %x] : memref<32x32xf32>
    }
    gpu.terminator
  }
  return
}

transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
  transform.yield
}
