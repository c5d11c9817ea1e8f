# Has the kernels compiled forty at a time, since most of each one's time goes on the same headers.
# Only those with a namespace of their own are joined, and none that sets a macro for its headers.

function(join_kernels)
  get_target_property(kernels tensorflow-lite SOURCES)
  list(FILTER kernels INCLUDE REGEX "/kernels/[a-z0-9_]+[.]cc$")
  # These share names with their neighbours, or must stay out of a program that does not ask for them.
  list(FILTER kernels EXCLUDE REGEX "/[a-z_]*(hashtable|fft2d|lstm|random_ops|register)[a-z_]*[.]cc$")
  set(count 0)
  foreach(kernel IN LISTS kernels)
    file(READ "${kernel}" text)
    if(text MATCHES "\nnamespace (builtin|custom) {\n+namespace [a-z]" AND NOT text MATCHES "\n#define.*\n#include")
      math(EXPR group "${count} / 40")
      math(EXPR count "${count} + 1")
      set_source_files_properties("${kernel}" TARGET_DIRECTORY tensorflow-lite PROPERTIES UNITY_GROUP "kernels${group}")
    endif()
  endforeach()
  set_target_properties(tensorflow-lite PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
cmake_language(DEFER CALL join_kernels)
