// A Llama layer on 4,096 tokens, as PyTorch exports it: 32 heads on 8, and 14,336 wide.
#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map2 = affine_map<(d0, d1, d2) -> (d2)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map5 = affine_map<(d0, d1, d2, d3) -> (d2, d3)>
#map6 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3, d4)>
#map7 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map8 = affine_map<(d0) -> (d0)>
#map9 = affine_map<(d0, d1) -> (0, d1)>
#map10 = affine_map<(d0, d1) -> (d0, 0)>
#map11 = affine_map<(d0, d1, d2, d3) -> ()>
#map12 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map13 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
module {
  func.func @llama_layer(%arg0: tensor<1x4096x4096xbf16>, %arg1: tensor<4096x128xbf16>, %arg2: tensor<4096x128xbf16>, %arg3: tensor<4096xbf16>, %arg4: tensor<4096x4096xbf16>, %arg5: tensor<1024x4096xbf16>, %arg6: tensor<1024x4096xbf16>, %arg7: tensor<4096x4096xbf16>, %arg8: tensor<4096xbf16>, %arg9: tensor<14336x4096xbf16>, %arg10: tensor<14336x4096xbf16>, %arg11: tensor<4096x14336xbf16>) -> tensor<1x4096x4096xbf16> {
    %cst = arith.constant dense<0xFF800000> : tensor<f32>
    %c0_i64 = arith.constant 0 : i64
    %c2_i64 = arith.constant 2 : i64
    %cst_0 = arith.constant 0.000000e+00 : f32
    %true = arith.constant true
    %cst_1 = arith.constant 0xFF800000 : f32
    %cst_2 = arith.constant 1.000000e+00 : f32
    %cst_3 = arith.constant 0.088388347648318447 : f64
    %cst_4 = arith.constant 9.9999999999999995E-7 : f64
    %cst_5 = arith.constant 4.096000e+03 : f32
    %0 = tensor.empty() : tensor<1x4096x4096xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<1x4096x4096xbf16>) outs(%0 : tensor<1x4096x4096xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %104 = arith.extf %in : bf16 to f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x4096xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : tensor<1x4096x4096xf32>) outs(%0 : tensor<1x4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = math.fpowi %in, %c2_i64 : f32, i64
      linalg.yield %104 : f32
    } -> tensor<1x4096x4096xf32>
    %3 = tensor.empty() : tensor<1x4096x1xf32>
    %4 = linalg.fill ins(%cst_0 : f32) outs(%3 : tensor<1x4096x1xf32>) -> tensor<1x4096x1xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%2 : tensor<1x4096x4096xf32>) outs(%4 : tensor<1x4096x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = arith.addf %in, %out : f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x1xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<1x4096x1xf32>) outs(%3 : tensor<1x4096x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = arith.divf %in, %cst_5 : f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x1xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6 : tensor<1x4096x1xf32>) outs(%3 : tensor<1x4096x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = arith.truncf %cst_4 : f64 to f32
      %105 = arith.addf %in, %104 : f32
      linalg.yield %105 : f32
    } -> tensor<1x4096x1xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%7 : tensor<1x4096x1xf32>) outs(%3 : tensor<1x4096x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = math.rsqrt %in : f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x1xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1, %8 : tensor<1x4096x4096xf32>, tensor<1x4096x1xf32>) outs(%0 : tensor<1x4096x4096xf32>) {
    ^bb0(%in: f32, %in_40: f32, %out: f32):
      %104 = arith.mulf %in, %in_40 : f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x4096xf32>
    %10 = tensor.empty() : tensor<1x4096x4096xbf16>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%9 : tensor<1x4096x4096xf32>) outs(%10 : tensor<1x4096x4096xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<1x4096x4096xbf16>
    %12 = linalg.generic {indexing_maps = [#map2, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg3, %11 : tensor<4096xbf16>, tensor<1x4096x4096xbf16>) outs(%10 : tensor<1x4096x4096xbf16>) {
    ^bb0(%in: bf16, %in_40: bf16, %out: bf16):
      %104 = arith.mulf %in, %in_40 : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x4096x4096xbf16>
    %13 = tensor.empty() : tensor<4096x4096xbf16>
    %transposed = linalg.transpose ins(%arg4 : tensor<4096x4096xbf16>) outs(%13 : tensor<4096x4096xbf16>) permutation = [1, 0] 
    %collapsed = tensor.collapse_shape %12 [[0, 1], [2]] : tensor<1x4096x4096xbf16> into tensor<4096x4096xbf16>
    %14 = tensor.empty() : tensor<4096x4096xf32>
    %15 = linalg.fill ins(%cst_0 : f32) outs(%14 : tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
    %16 = linalg.matmul ins(%collapsed, %transposed : tensor<4096x4096xbf16>, tensor<4096x4096xbf16>) outs(%15 : tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
    %17 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%16 : tensor<4096x4096xf32>) outs(%13 : tensor<4096x4096xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<4096x4096xbf16>
    %expanded = tensor.expand_shape %17 [[0, 1], [2, 3]] output_shape [1, 4096, 32, 128] : tensor<4096x4096xbf16> into tensor<1x4096x32x128xbf16>
    %18 = tensor.empty() : tensor<1x32x4096x128xbf16>
    %transposed_6 = linalg.transpose ins(%expanded : tensor<1x4096x32x128xbf16>) outs(%18 : tensor<1x32x4096x128xbf16>) permutation = [0, 2, 1, 3] 
    %19 = tensor.empty() : tensor<4096x1024xbf16>
    %transposed_7 = linalg.transpose ins(%arg5 : tensor<1024x4096xbf16>) outs(%19 : tensor<4096x1024xbf16>) permutation = [1, 0] 
    %20 = tensor.empty() : tensor<4096x1024xf32>
    %21 = linalg.fill ins(%cst_0 : f32) outs(%20 : tensor<4096x1024xf32>) -> tensor<4096x1024xf32>
    %22 = linalg.matmul ins(%collapsed, %transposed_7 : tensor<4096x4096xbf16>, tensor<4096x1024xbf16>) outs(%21 : tensor<4096x1024xf32>) -> tensor<4096x1024xf32>
    %23 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%22 : tensor<4096x1024xf32>) outs(%19 : tensor<4096x1024xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<4096x1024xbf16>
    %expanded_8 = tensor.expand_shape %23 [[0, 1], [2, 3]] output_shape [1, 4096, 8, 128] : tensor<4096x1024xbf16> into tensor<1x4096x8x128xbf16>
    %24 = tensor.empty() : tensor<1x8x4096x128xbf16>
    %transposed_9 = linalg.transpose ins(%expanded_8 : tensor<1x4096x8x128xbf16>) outs(%24 : tensor<1x8x4096x128xbf16>) permutation = [0, 2, 1, 3] 
    %transposed_10 = linalg.transpose ins(%arg6 : tensor<1024x4096xbf16>) outs(%19 : tensor<4096x1024xbf16>) permutation = [1, 0] 
    %25 = linalg.matmul ins(%collapsed, %transposed_10 : tensor<4096x4096xbf16>, tensor<4096x1024xbf16>) outs(%21 : tensor<4096x1024xf32>) -> tensor<4096x1024xf32>
    %26 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%25 : tensor<4096x1024xf32>) outs(%19 : tensor<4096x1024xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<4096x1024xbf16>
    %expanded_11 = tensor.expand_shape %26 [[0, 1], [2, 3]] output_shape [1, 4096, 8, 128] : tensor<4096x1024xbf16> into tensor<1x4096x8x128xbf16>
    %transposed_12 = linalg.transpose ins(%expanded_11 : tensor<1x4096x8x128xbf16>) outs(%24 : tensor<1x8x4096x128xbf16>) permutation = [0, 2, 1, 3] 
    %extracted_slice = tensor.extract_slice %transposed_6[0, 0, 0, 0] [1, 32, 4096, 64] [1, 1, 1, 1] : tensor<1x32x4096x128xbf16> to tensor<1x32x4096x64xbf16>
    %extracted_slice_13 = tensor.extract_slice %transposed_6[0, 0, 0, 64] [1, 32, 4096, 64] [1, 1, 1, 1] : tensor<1x32x4096x128xbf16> to tensor<1x32x4096x64xbf16>
    %27 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_6, %arg1 : tensor<1x32x4096x128xbf16>, tensor<4096x128xbf16>) outs(%18 : tensor<1x32x4096x128xbf16>) {
    ^bb0(%in: bf16, %in_40: bf16, %out: bf16):
      %104 = arith.mulf %in, %in_40 : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x32x4096x128xbf16>
    %28 = tensor.empty() : tensor<1x32x4096x64xbf16>
    %29 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_13 : tensor<1x32x4096x64xbf16>) outs(%28 : tensor<1x32x4096x64xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %104 = arith.negf %in : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x32x4096x64xbf16>
    %concat = tensor.concat dim(3) %29, %extracted_slice : (tensor<1x32x4096x64xbf16>, tensor<1x32x4096x64xbf16>) -> tensor<1x32x4096x128xbf16>
    %30 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%concat, %arg2 : tensor<1x32x4096x128xbf16>, tensor<4096x128xbf16>) outs(%18 : tensor<1x32x4096x128xbf16>) {
    ^bb0(%in: bf16, %in_40: bf16, %out: bf16):
      %104 = arith.mulf %in, %in_40 : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x32x4096x128xbf16>
    %31 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%27, %30 : tensor<1x32x4096x128xbf16>, tensor<1x32x4096x128xbf16>) outs(%18 : tensor<1x32x4096x128xbf16>) {
    ^bb0(%in: bf16, %in_40: bf16, %out: bf16):
      %104 = arith.addf %in, %in_40 : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x32x4096x128xbf16>
    %extracted_slice_14 = tensor.extract_slice %transposed_9[0, 0, 0, 0] [1, 8, 4096, 64] [1, 1, 1, 1] : tensor<1x8x4096x128xbf16> to tensor<1x8x4096x64xbf16>
    %extracted_slice_15 = tensor.extract_slice %transposed_9[0, 0, 0, 64] [1, 8, 4096, 64] [1, 1, 1, 1] : tensor<1x8x4096x128xbf16> to tensor<1x8x4096x64xbf16>
    %32 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_9, %arg1 : tensor<1x8x4096x128xbf16>, tensor<4096x128xbf16>) outs(%24 : tensor<1x8x4096x128xbf16>) {
    ^bb0(%in: bf16, %in_40: bf16, %out: bf16):
      %104 = arith.mulf %in, %in_40 : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x8x4096x128xbf16>
    %33 = tensor.empty() : tensor<1x8x4096x64xbf16>
    %34 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_15 : tensor<1x8x4096x64xbf16>) outs(%33 : tensor<1x8x4096x64xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %104 = arith.negf %in : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x8x4096x64xbf16>
    %concat_16 = tensor.concat dim(3) %34, %extracted_slice_14 : (tensor<1x8x4096x64xbf16>, tensor<1x8x4096x64xbf16>) -> tensor<1x8x4096x128xbf16>
    %35 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%concat_16, %arg2 : tensor<1x8x4096x128xbf16>, tensor<4096x128xbf16>) outs(%24 : tensor<1x8x4096x128xbf16>) {
    ^bb0(%in: bf16, %in_40: bf16, %out: bf16):
      %104 = arith.mulf %in, %in_40 : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x8x4096x128xbf16>
    %36 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%32, %35 : tensor<1x8x4096x128xbf16>, tensor<1x8x4096x128xbf16>) outs(%24 : tensor<1x8x4096x128xbf16>) {
    ^bb0(%in: bf16, %in_40: bf16, %out: bf16):
      %104 = arith.addf %in, %in_40 : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x8x4096x128xbf16>
    %37 = tensor.empty() : tensor<1x8x4x4096x128xbf16>
    %38 = linalg.generic {indexing_maps = [#map6, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%36 : tensor<1x8x4096x128xbf16>) outs(%37 : tensor<1x8x4x4096x128xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x8x4x4096x128xbf16>
    %collapsed_17 = tensor.collapse_shape %38 [[0], [1, 2], [3], [4]] : tensor<1x8x4x4096x128xbf16> into tensor<1x32x4096x128xbf16>
    %39 = linalg.generic {indexing_maps = [#map6, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%transposed_12 : tensor<1x8x4096x128xbf16>) outs(%37 : tensor<1x8x4x4096x128xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x8x4x4096x128xbf16>
    %40 = tensor.empty() : tensor<1x32x128x4096xbf16>
    %transposed_18 = linalg.transpose ins(%collapsed_17 : tensor<1x32x4096x128xbf16>) outs(%40 : tensor<1x32x128x4096xbf16>) permutation = [0, 1, 3, 2] 
    %collapsed_19 = tensor.collapse_shape %31 [[0, 1], [2], [3]] : tensor<1x32x4096x128xbf16> into tensor<32x4096x128xbf16>
    %collapsed_20 = tensor.collapse_shape %transposed_18 [[0, 1], [2], [3]] : tensor<1x32x128x4096xbf16> into tensor<32x128x4096xbf16>
    %41 = tensor.empty() : tensor<32x4096x4096xf32>
    %42 = linalg.fill ins(%cst_0 : f32) outs(%41 : tensor<32x4096x4096xf32>) -> tensor<32x4096x4096xf32>
    %43 = linalg.batch_matmul ins(%collapsed_19, %collapsed_20 : tensor<32x4096x128xbf16>, tensor<32x128x4096xbf16>) outs(%42 : tensor<32x4096x4096xf32>) -> tensor<32x4096x4096xf32>
    %44 = tensor.empty() : tensor<32x4096x4096xbf16>
    %45 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%43 : tensor<32x4096x4096xf32>) outs(%44 : tensor<32x4096x4096xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<32x4096x4096xbf16>
    %expanded_21 = tensor.expand_shape %45 [[0, 1], [2], [3]] output_shape [1, 32, 4096, 4096] : tensor<32x4096x4096xbf16> into tensor<1x32x4096x4096xbf16>
    %46 = tensor.empty() : tensor<1x32x4096x4096xf32>
    %47 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_21 : tensor<1x32x4096x4096xbf16>) outs(%46 : tensor<1x32x4096x4096xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %104 = arith.extf %in : bf16 to f32
      linalg.yield %104 : f32
    } -> tensor<1x32x4096x4096xf32>
    %48 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%47 : tensor<1x32x4096x4096xf32>) outs(%46 : tensor<1x32x4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = arith.truncf %cst_3 : f64 to f32
      %105 = arith.mulf %in, %104 : f32
      linalg.yield %105 : f32
    } -> tensor<1x32x4096x4096xf32>
    %49 = tensor.empty() : tensor<4096xi64>
    %50 = linalg.generic {indexing_maps = [#map8], iterator_types = ["parallel"]} outs(%49 : tensor<4096xi64>) {
    ^bb0(%out: i64):
      %104 = linalg.index 0 : index
      %105 = arith.index_cast %104 : index to i64
      linalg.yield %105 : i64
    } -> tensor<4096xi64>
    %expanded_22 = tensor.expand_shape %50 [[0, 1]] output_shape [1, 4096] : tensor<4096xi64> into tensor<1x4096xi64>
    %expanded_23 = tensor.expand_shape %50 [[0, 1]] output_shape [4096, 1] : tensor<4096xi64> into tensor<4096x1xi64>
    %51 = tensor.empty() : tensor<4096x4096xi1>
    %52 = linalg.generic {indexing_maps = [#map9, #map10, #map3], iterator_types = ["parallel", "parallel"]} ins(%expanded_22, %expanded_23 : tensor<1x4096xi64>, tensor<4096x1xi64>) outs(%51 : tensor<4096x4096xi1>) {
    ^bb0(%in: i64, %in_40: i64, %out: i1):
      %104 = arith.cmpi sle, %in, %in_40 : i64
      linalg.yield %104 : i1
    } -> tensor<4096x4096xi1>
    %53 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%52 : tensor<4096x4096xi1>) outs(%51 : tensor<4096x4096xi1>) {
    ^bb0(%in: i1, %out: i1):
      %104 = arith.xori %in, %true : i1
      linalg.yield %104 : i1
    } -> tensor<4096x4096xi1>
    %54 = linalg.generic {indexing_maps = [#map5, #map11, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%53, %cst, %48 : tensor<4096x4096xi1>, tensor<f32>, tensor<1x32x4096x4096xf32>) outs(%46 : tensor<1x32x4096x4096xf32>) {
    ^bb0(%in: i1, %in_40: f32, %in_41: f32, %out: f32):
      %104 = arith.select %in, %in_40, %in_41 : f32
      linalg.yield %104 : f32
    } -> tensor<1x32x4096x4096xf32>
    %55 = tensor.empty() : tensor<1x32x4096xi64>
    %56 = linalg.fill ins(%c0_i64 : i64) outs(%55 : tensor<1x32x4096xi64>) -> tensor<1x32x4096xi64>
    %57 = tensor.empty() : tensor<1x32x4096xf32>
    %58 = linalg.fill ins(%cst_1 : f32) outs(%57 : tensor<1x32x4096xf32>) -> tensor<1x32x4096xf32>
    %59:2 = linalg.generic {indexing_maps = [#map4, #map12, #map12], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%54 : tensor<1x32x4096x4096xf32>) outs(%58, %56 : tensor<1x32x4096xf32>, tensor<1x32x4096xi64>) {
    ^bb0(%in: f32, %out: f32, %out_40: i64):
      %104 = linalg.index 3 : index
      %105 = arith.index_cast %104 : index to i64
      %106 = arith.maximumf %in, %out : f32
      %107 = arith.cmpf ogt, %in, %out : f32
      %108 = arith.select %107, %105, %out_40 : i64
      linalg.yield %106, %108 : f32, i64
    } -> (tensor<1x32x4096xf32>, tensor<1x32x4096xi64>)
    %expanded_24 = tensor.expand_shape %59#0 [[0], [1], [2, 3]] output_shape [1, 32, 4096, 1] : tensor<1x32x4096xf32> into tensor<1x32x4096x1xf32>
    %60 = linalg.generic {indexing_maps = [#map4, #map13, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%54, %expanded_24 : tensor<1x32x4096x4096xf32>, tensor<1x32x4096x1xf32>) outs(%46 : tensor<1x32x4096x4096xf32>) {
    ^bb0(%in: f32, %in_40: f32, %out: f32):
      %104 = arith.subf %in, %in_40 : f32
      linalg.yield %104 : f32
    } -> tensor<1x32x4096x4096xf32>
    %61 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%60 : tensor<1x32x4096x4096xf32>) outs(%46 : tensor<1x32x4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = math.exp %in : f32
      linalg.yield %104 : f32
    } -> tensor<1x32x4096x4096xf32>
    %62 = tensor.empty() : tensor<1x32x4096x1xf32>
    %63 = linalg.fill ins(%cst_0 : f32) outs(%62 : tensor<1x32x4096x1xf32>) -> tensor<1x32x4096x1xf32>
    %64 = linalg.generic {indexing_maps = [#map4, #map13], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%61 : tensor<1x32x4096x4096xf32>) outs(%63 : tensor<1x32x4096x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = arith.addf %in, %out : f32
      linalg.yield %104 : f32
    } -> tensor<1x32x4096x1xf32>
    %65 = linalg.generic {indexing_maps = [#map4, #map13, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%61, %64 : tensor<1x32x4096x4096xf32>, tensor<1x32x4096x1xf32>) outs(%46 : tensor<1x32x4096x4096xf32>) {
    ^bb0(%in: f32, %in_40: f32, %out: f32):
      %104 = arith.divf %in, %in_40 : f32
      linalg.yield %104 : f32
    } -> tensor<1x32x4096x4096xf32>
    %66 = tensor.empty() : tensor<1x32x4096x4096xbf16>
    %67 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%65 : tensor<1x32x4096x4096xf32>) outs(%66 : tensor<1x32x4096x4096xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<1x32x4096x4096xbf16>
    %collapsed_25 = tensor.collapse_shape %67 [[0, 1], [2], [3]] : tensor<1x32x4096x4096xbf16> into tensor<32x4096x4096xbf16>
    %collapsed_26 = tensor.collapse_shape %39 [[0, 1, 2], [3], [4]] : tensor<1x8x4x4096x128xbf16> into tensor<32x4096x128xbf16>
    %68 = tensor.empty() : tensor<32x4096x128xf32>
    %69 = linalg.fill ins(%cst_0 : f32) outs(%68 : tensor<32x4096x128xf32>) -> tensor<32x4096x128xf32>
    %70 = linalg.batch_matmul ins(%collapsed_25, %collapsed_26 : tensor<32x4096x4096xbf16>, tensor<32x4096x128xbf16>) outs(%69 : tensor<32x4096x128xf32>) -> tensor<32x4096x128xf32>
    %71 = tensor.empty() : tensor<32x4096x128xbf16>
    %72 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%70 : tensor<32x4096x128xf32>) outs(%71 : tensor<32x4096x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<32x4096x128xbf16>
    %expanded_27 = tensor.expand_shape %72 [[0, 1], [2], [3]] output_shape [1, 32, 4096, 128] : tensor<32x4096x128xbf16> into tensor<1x32x4096x128xbf16>
    %73 = tensor.empty() : tensor<1x4096x32x128xbf16>
    %transposed_28 = linalg.transpose ins(%expanded_27 : tensor<1x32x4096x128xbf16>) outs(%73 : tensor<1x4096x32x128xbf16>) permutation = [0, 2, 1, 3] 
    %transposed_29 = linalg.transpose ins(%arg7 : tensor<4096x4096xbf16>) outs(%13 : tensor<4096x4096xbf16>) permutation = [1, 0] 
    %collapsed_30 = tensor.collapse_shape %transposed_28 [[0, 1], [2, 3]] : tensor<1x4096x32x128xbf16> into tensor<4096x4096xbf16>
    %74 = linalg.matmul ins(%collapsed_30, %transposed_29 : tensor<4096x4096xbf16>, tensor<4096x4096xbf16>) outs(%15 : tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
    %75 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%74 : tensor<4096x4096xf32>) outs(%13 : tensor<4096x4096xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<4096x4096xbf16>
    %expanded_31 = tensor.expand_shape %75 [[0, 1], [2]] output_shape [1, 4096, 4096] : tensor<4096x4096xbf16> into tensor<1x4096x4096xbf16>
    %76 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %expanded_31 : tensor<1x4096x4096xbf16>, tensor<1x4096x4096xbf16>) outs(%10 : tensor<1x4096x4096xbf16>) {
    ^bb0(%in: bf16, %in_40: bf16, %out: bf16):
      %104 = arith.addf %in, %in_40 : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x4096x4096xbf16>
    %77 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%76 : tensor<1x4096x4096xbf16>) outs(%0 : tensor<1x4096x4096xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %104 = arith.extf %in : bf16 to f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x4096xf32>
    %78 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%77 : tensor<1x4096x4096xf32>) outs(%0 : tensor<1x4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = math.fpowi %in, %c2_i64 : f32, i64
      linalg.yield %104 : f32
    } -> tensor<1x4096x4096xf32>
    %79 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%78 : tensor<1x4096x4096xf32>) outs(%4 : tensor<1x4096x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = arith.addf %in, %out : f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x1xf32>
    %80 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%79 : tensor<1x4096x1xf32>) outs(%3 : tensor<1x4096x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = arith.divf %in, %cst_5 : f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x1xf32>
    %81 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%80 : tensor<1x4096x1xf32>) outs(%3 : tensor<1x4096x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = arith.truncf %cst_4 : f64 to f32
      %105 = arith.addf %in, %104 : f32
      linalg.yield %105 : f32
    } -> tensor<1x4096x1xf32>
    %82 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%81 : tensor<1x4096x1xf32>) outs(%3 : tensor<1x4096x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = math.rsqrt %in : f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x1xf32>
    %83 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%77, %82 : tensor<1x4096x4096xf32>, tensor<1x4096x1xf32>) outs(%0 : tensor<1x4096x4096xf32>) {
    ^bb0(%in: f32, %in_40: f32, %out: f32):
      %104 = arith.mulf %in, %in_40 : f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x4096xf32>
    %84 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%83 : tensor<1x4096x4096xf32>) outs(%10 : tensor<1x4096x4096xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<1x4096x4096xbf16>
    %85 = linalg.generic {indexing_maps = [#map2, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg8, %84 : tensor<4096xbf16>, tensor<1x4096x4096xbf16>) outs(%10 : tensor<1x4096x4096xbf16>) {
    ^bb0(%in: bf16, %in_40: bf16, %out: bf16):
      %104 = arith.mulf %in, %in_40 : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x4096x4096xbf16>
    %86 = tensor.empty() : tensor<4096x14336xbf16>
    %transposed_32 = linalg.transpose ins(%arg9 : tensor<14336x4096xbf16>) outs(%86 : tensor<4096x14336xbf16>) permutation = [1, 0] 
    %collapsed_33 = tensor.collapse_shape %85 [[0, 1], [2]] : tensor<1x4096x4096xbf16> into tensor<4096x4096xbf16>
    %87 = tensor.empty() : tensor<4096x14336xf32>
    %88 = linalg.fill ins(%cst_0 : f32) outs(%87 : tensor<4096x14336xf32>) -> tensor<4096x14336xf32>
    %89 = linalg.matmul ins(%collapsed_33, %transposed_32 : tensor<4096x4096xbf16>, tensor<4096x14336xbf16>) outs(%88 : tensor<4096x14336xf32>) -> tensor<4096x14336xf32>
    %90 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%89 : tensor<4096x14336xf32>) outs(%86 : tensor<4096x14336xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<4096x14336xbf16>
    %expanded_34 = tensor.expand_shape %90 [[0, 1], [2]] output_shape [1, 4096, 14336] : tensor<4096x14336xbf16> into tensor<1x4096x14336xbf16>
    %91 = tensor.empty() : tensor<1x4096x14336xf32>
    %92 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_34 : tensor<1x4096x14336xbf16>) outs(%91 : tensor<1x4096x14336xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %104 = arith.extf %in : bf16 to f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x14336xf32>
    %93 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%92 : tensor<1x4096x14336xf32>) outs(%91 : tensor<1x4096x14336xf32>) {
    ^bb0(%in: f32, %out: f32):
      %104 = arith.negf %in : f32
      %105 = math.exp %104 : f32
      %106 = arith.addf %105, %cst_2 : f32
      %107 = arith.divf %cst_2, %106 : f32
      linalg.yield %107 : f32
    } -> tensor<1x4096x14336xf32>
    %94 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%92, %93 : tensor<1x4096x14336xf32>, tensor<1x4096x14336xf32>) outs(%91 : tensor<1x4096x14336xf32>) {
    ^bb0(%in: f32, %in_40: f32, %out: f32):
      %104 = arith.mulf %in, %in_40 : f32
      linalg.yield %104 : f32
    } -> tensor<1x4096x14336xf32>
    %95 = tensor.empty() : tensor<1x4096x14336xbf16>
    %96 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%94 : tensor<1x4096x14336xf32>) outs(%95 : tensor<1x4096x14336xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<1x4096x14336xbf16>
    %transposed_35 = linalg.transpose ins(%arg10 : tensor<14336x4096xbf16>) outs(%86 : tensor<4096x14336xbf16>) permutation = [1, 0] 
    %97 = linalg.matmul ins(%collapsed_33, %transposed_35 : tensor<4096x4096xbf16>, tensor<4096x14336xbf16>) outs(%88 : tensor<4096x14336xf32>) -> tensor<4096x14336xf32>
    %98 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%97 : tensor<4096x14336xf32>) outs(%86 : tensor<4096x14336xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<4096x14336xbf16>
    %expanded_36 = tensor.expand_shape %98 [[0, 1], [2]] output_shape [1, 4096, 14336] : tensor<4096x14336xbf16> into tensor<1x4096x14336xbf16>
    %99 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%96, %expanded_36 : tensor<1x4096x14336xbf16>, tensor<1x4096x14336xbf16>) outs(%95 : tensor<1x4096x14336xbf16>) {
    ^bb0(%in: bf16, %in_40: bf16, %out: bf16):
      %104 = arith.mulf %in, %in_40 : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x4096x14336xbf16>
    %100 = tensor.empty() : tensor<14336x4096xbf16>
    %transposed_37 = linalg.transpose ins(%arg11 : tensor<4096x14336xbf16>) outs(%100 : tensor<14336x4096xbf16>) permutation = [1, 0] 
    %collapsed_38 = tensor.collapse_shape %99 [[0, 1], [2]] : tensor<1x4096x14336xbf16> into tensor<4096x14336xbf16>
    %101 = linalg.matmul ins(%collapsed_38, %transposed_37 : tensor<4096x14336xbf16>, tensor<14336x4096xbf16>) outs(%15 : tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
    %102 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%101 : tensor<4096x4096xf32>) outs(%13 : tensor<4096x4096xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %104 = arith.truncf %in : f32 to bf16
      linalg.yield %104 : bf16
    } -> tensor<4096x4096xbf16>
    %expanded_39 = tensor.expand_shape %102 [[0, 1], [2]] output_shape [1, 4096, 4096] : tensor<4096x4096xbf16> into tensor<1x4096x4096xbf16>
    %103 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%76, %expanded_39 : tensor<1x4096x4096xbf16>, tensor<1x4096x4096xbf16>) outs(%10 : tensor<1x4096x4096xbf16>) {
    ^bb0(%in: bf16, %in_40: bf16, %out: bf16):
      %104 = arith.addf %in, %in_40 : bf16
      linalg.yield %104 : bf16
    } -> tensor<1x4096x4096xbf16>
    return %103 : tensor<1x4096x4096xbf16>
  }
}
