"""This benchmark measures the speed of the embedded model through HTTP, beside llama.cpp's server.

    python -m benchmarks.gguf_writer granite-4.0-350m model.gguf
    python -m benchmarks.local --llama-server PATH --gguf model.gguf --rounds 5

The published figures are medians of five alternating rounds, or three for `--workload long`, on a CPU with AVX2 and no
VNNI. The server was that of llama-cpp-python 0.3.38's source, with ggml built natively at -O3, the rest at -O1, and its
default settings. SmolLM3's are from `--model smollm3-3b-q4 --workload brief --rounds 2`, beside Q4_0.

A token of Granite reads 354 MB of weights, and decoding reaches 56% of what the memory's bandwidth allows. Three
quarters of a step is ONNX Runtime's integer product. No setting of the thread pool or size of chunk improved it.
"""
