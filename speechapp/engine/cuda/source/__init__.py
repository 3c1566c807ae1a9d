"""The CUDA kernels. Only the compiler imports these.

Every kernel gives each task to one warp, whose threads take the task's vectors in turn. Arrays may be float16 or
float32, and all arithmetic is float32.
"""
