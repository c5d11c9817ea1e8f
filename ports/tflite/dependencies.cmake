# Read after the `project()` of tensorflow/lite/c. It stands in for the modules that would download each dependency.
#
# The small libraries are compiled here, with the profile, into libtensorflow-lite.a. Of Abseil only headers are needed:
# the few files that use its libraries are not reached from the C API, which `-z defs` proves at every link.

get_filename_component(tree "${CMAKE_CURRENT_SOURCE_DIR}/../../.." ABSOLUTE)
set(vendor "${tree}/vendor")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

foreach(package absl eigen3 farmhash fft2d flatbuffers gemmlowp cpuinfo ml_dtypes ruy)
  file(WRITE "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/${package}-config.cmake" "")
endforeach()

function(headers_only target)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${ARGN})
endfunction()

foreach(part flags hash status strings synchronization variant)
  headers_only(absl::${part} "${vendor}/abseil")
endforeach()
headers_only(Eigen3::Eigen "$ENV{DEP_EIGEN}/include/eigen3")
headers_only(farmhash "${vendor}/farmhash/src")
headers_only(fft2d_fftsg2d)
headers_only(flatbuffers::flatbuffers "${vendor}/flatbuffers/include")
headers_only(gemmlowp::gemmlowp "${vendor}/gemmlowp")
headers_only(ml_dtypes)
headers_only(pthreadpool "${vendor}/pthreadpool/include")
set(PTHREADPOOL_SOURCE_DIR "${vendor}/pthreadpool")

headers_only(ruy::ruy "${vendor}/ruy")

# Without the cpuinfo library, which knows no LoongArch chip and would print an error on each run, ruy assumes the sizes of the caches.
file(GLOB ruy_sources "${vendor}/ruy/ruy/*.cc" "${vendor}/ruy/ruy/profiler/instrumentation.cc")
list(FILTER ruy_sources EXCLUDE REGEX "/([a-z0-9_]*(test|_arm|_avx)[a-z0-9_]*|benchmark|pmu)[.]cc$")

function(finish)
  target_sources(tensorflow-lite PRIVATE
    ${ruy_sources}
    "${vendor}/farmhash/src/farmhash.cc"
    "${vendor}/fft2d/fftsg.c"
    "${vendor}/fft2d/fftsg2d.c"
    "${vendor}/flatbuffers/src/util.cpp"
    # Only XNNPACK would use a real pool.
    "${vendor}/pthreadpool/src/shim.c")
  target_link_options(tensorflowlite_c PRIVATE "LINKER:-z,defs")
  # Nothing in the library calls c_api_opaque.cc, which would stay behind in the archive.
  target_link_options(tensorflowlite_c PRIVATE "LINKER:-u,TfLiteOpaqueContextGetExecutionPlan")
  install(FILES "$<TARGET_FILE:tensorflow-lite>" DESTINATION lib)
  install(TARGETS tensorflowlite_c LIBRARY DESTINATION lib)
  foreach(header
      builtin_ops.h core/async/c/types.h core/c/registration_external.h
      c/builtin_op_data.h c/c_api.h c/c_api_experimental.h c/c_api_opaque.h c/c_api_types.h c/common.h
      core/c/builtin_op_data.h core/c/c_api.h core/c/c_api_experimental.h core/c/c_api_opaque.h core/c/c_api_types.h
      core/c/common.h)
    get_filename_component(folder "${header}" DIRECTORY)
    install(FILES "${tree}/tensorflow/lite/${header}" DESTINATION "include/tensorflow/lite/${folder}")
  endforeach()
endfunction()
cmake_language(DEFER CALL finish)

include("${CMAKE_CURRENT_LIST_DIR}/join.cmake")
