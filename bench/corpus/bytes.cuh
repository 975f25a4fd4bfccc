// The kernels of bytes.ts.
__device__ const char BASE64_ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

KERNEL convertToUpperCase(const uint8_t* text, uint8_t* output, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const uint8_t code = text[i];
  output[i] = code >= 'a' && code <= 'z' ? code - 32 : code;
}

KERNEL applyXorKey(uint8_t* data, const uint8_t* key, int keyLength, int count) {
  const int i = getGridRank();
  if (i < count) data[i] ^= key[i % keyLength];
}

KERNEL encodeBase64(const uint8_t* input, uint8_t* output, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const int bits = input[3 * i] << 16 | input[3 * i + 1] << 8 | input[3 * i + 2];
  for (int j = 0; j < 4; j++) output[4 * i + j] = BASE64_ALPHABET[bits >> (18 - 6 * j) & 63];
}

KERNEL markMatches(const uint8_t* text, const uint8_t* pattern, uint8_t* isMatch, int patternLength,
                   int count) {
  const int i = getGridRank();
  if (i >= count) return;
  int j = 0;
  while (j < patternLength && text[i + j] == pattern[j]) j++;
  isMatch[i] = j == patternLength;
}

KERNEL hashStrings(const uint8_t* text, const int* offsets, uint32_t* hashes, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  uint32_t hash = 0x811c9dc5;
  for (int j = offsets[i]; j < offsets[i + 1]; j++) hash = (hash ^ text[j]) * 0x01000193;
  hashes[i] = hash;
}

KERNEL countBytes(const uint8_t* data, uint32_t* counts, int count) {
  const int i = getGridRank();
  if (i < count) atomicAdd(&counts[data[i]], 1);
}
