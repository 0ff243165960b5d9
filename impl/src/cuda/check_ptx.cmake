# Fails if the files that match PTX have an instruction that would break the contract or make results
# vary between runs, or have no 16-byte loads.
cmake_minimum_required(VERSION 3.25)

file(GLOB files ${PTX})
if(NOT files)
  message(FATAL_ERROR "no file matches ${PTX}")
endif()

function(forbid file what pattern)
  file(STRINGS ${file} found REGEX "${pattern}" LIMIT_COUNT 1)
  if(found)
    message(FATAL_ERROR "${file} has a forbidden ${what}: ${found}")
  endif()
endfunction()

foreach(file IN LISTS files)
  forbid(${file} "flush to zero" "\\.ftz\\.")
  forbid(${file} "float atomic" "[ \t](atom|red)\\.[^ \t]*\\.b?f(16|32|64)")
  forbid(${file} "approximation" "\\.approx\\.")
  # Without a rounding mode, the assembler is free to fuse these.
  forbid(${file} "fusible operation" "[ \t](add|sub|mul)\\.f(32|64)[ \t]")
  file(STRINGS ${file} wide_loads REGEX "ld[.a-z]*\\.(v4\\.[bfu]32|v2\\.[bfu]64)" LIMIT_COUNT 1)
  if(NOT wide_loads)
    message(FATAL_ERROR "${file} has no 16-byte loads")
  endif()
endforeach()
