// Stands in for the CUDA toolkit's libraries on a node that has none, so that yoke loads, and runs on the rest.
// scripts/bundle appends a line FAILS(name) for every function that the bundle imports.
#include <stdlib.h>

// cudaErrorInitializationError. cuBLAS and its kin also take 3 as a failure.
#define FAILS(name) \
  int name(void) { return 3; }

// The launcher has searched, so it knows the cause.
const char* cudaGetErrorString(void) {
  const char* cause = getenv("YOKE_NO_TOOLKIT");
  return cause != NULL && *cause != '\0' ? cause : "no CUDA toolkit was found";
}

const char* cudaGetErrorName(void) { return "cudaErrorInitializationError"; }
