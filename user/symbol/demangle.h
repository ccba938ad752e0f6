/* Linker names as people know them. */
#pragma once

/*
 * A new string: the C++ or Rust name without parameters, return type or hash. NULL if the name is
 * not mangled, or is past the limits of length and nesting.
 */
char *demangle(const char *name);
/* A new string: the demangled name, or else the name itself. */
char *demangle_or_copy(const char *name);
