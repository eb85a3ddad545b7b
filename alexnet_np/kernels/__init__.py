"""The numba kernels, and the policies for compiling them and running them on threads.

Maps are float32 and channels last, with the channels padded to whole vectors. A ReLU is never a
pass of its own: whatever reads a map next takes a ``floor``, 0 after a ReLU and -inf otherwise.

A floor or a maximum would swallow a NaN, so every kernel that can overflow checks what it writes:
it sums x - x, which is 0 for all but NaN and infinity, and returns whether all were finite.
"""
