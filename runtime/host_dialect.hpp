// The part of the dialect that item kernels need on the host.
