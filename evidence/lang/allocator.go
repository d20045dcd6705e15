package lang

/*
#include <stddef.h>

void ts_set_allocator(void *(*)(size_t), void *(*)(size_t, size_t), void *(*)(void *, size_t), void (*)(void *));
*/
import "C"

// The binding sends each of tree-sitter's allocations from C through Go and back to C's malloc, and has no way to turn that off.
// With no functions given, tree-sitter calls the same malloc itself.
func init() { C.ts_set_allocator(nil, nil, nil, nil) }
