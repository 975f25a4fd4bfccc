// A fake cuBLAS over the fake driver, with the column-major semantics and argument checks of NVIDIA's documentation.
const INVALID_VALUE = 7;
const ARRAY_TYPES = [Float32Array, Float64Array, Float16Array];

export function createFakeCublas(driver, majorVersion = 13) {
  const handles = [undefined];
  const computeTypes = [];
  const viewMatrices = (address, type) => {
    const { buffer, byteOffset } = driver.viewBytes(Number(address), 0);
    const Type = ARRAY_TYPES[type];
    return new Type(
      buffer,
      byteOffset,
      Math.floor((buffer.byteLength - byteOffset) / Type.BYTES_PER_ELEMENT),
    );
  };

  function multiplyBatches(handle, transA, transB, m, n, k, alpha, ...operands) {
    const [
      a,
      typeA,
      lda,
      strideA,
      b,
      typeB,
      ldb,
      strideB,
      beta,
      c,
      typeC,
      ldc,
      strideC,
      batchCount,
      computeType,
    ] = operands;
    const { stream, context } = handles[handle];
    const hasValidLayout =
      lda >= Math.max(1, transA ? k : m) && ldb >= Math.max(1, transB ? n : k) && ldc >= m;
    const isDouble = computeType === 70;
    const hasValidTypes = isDouble === (typeC === 1) && isDouble === alpha instanceof Float64Array;
    if (!hasValidLayout || !hasValidTypes || context !== driver.currentContext) return INVALID_VALUE;
    computeTypes.push(computeType);
    return driver.queueCommand(stream, () => {
      const [x, y, z] = [viewMatrices(a, typeA), viewMatrices(b, typeB), viewMatrices(c, typeC)];
      for (let batch = 0; batch < batchCount; batch++)
        for (let row = 0; row < m; row++)
          for (let column = 0; column < n; column++) {
            let sum = 0;
            for (let inner = 0; inner < k; inner++) {
              sum +=
                x[batch * strideA + (transA ? inner + row * lda : row + inner * lda)] *
                y[batch * strideB + (transB ? column + inner * ldb : inner + column * ldb)];
            }
            const index = batch * strideC + row + column * ldc;
            z[index] = alpha[0] * sum + (beta[0] === 0 ? 0 : beta[0] * z[index]);
          }
    });
  }

  const functions = {
    cublasGetProperty: (property, output) => void (output[0] = [majorVersion, 0, 0][property]),
    cublasCreate_v2: (output) => {
      driver.assertIdle('cublasCreate');
      output[0] = BigInt(handles.push({ context: driver.currentContext }) - 1);
    },
    cublasSetMathMode: () => {},
    cublasSetStream_v2: (handle, stream) => void (handles[handle].stream = stream),
    cublasGemmStridedBatchedEx: multiplyBatches,
    cublasGemmEx: (...args) =>
      multiplyBatches(
        ...args.slice(0, 10),
        0,
        ...args.slice(10, 13),
        0,
        ...args.slice(13, 17),
        0,
        1,
        args[17],
      ),
  };
  return { functions, computeTypes };
}
