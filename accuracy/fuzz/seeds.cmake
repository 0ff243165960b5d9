# The fuzzers start from a stored run, and from a call that has every optional part.
set(run ${PROJECT_SOURCE_DIR}/reports/tests/runs/version-1)
set(corpus ${PROJECT_BINARY_DIR}/corpus)

file(COPY ${CMAKE_CURRENT_LIST_DIR}/segments.json DESTINATION ${corpus}/saved_call)
file(GLOB cases RELATIVE ${run}/cases ${run}/cases/*.json)
foreach(case IN LISTS cases)
  file(READ ${run}/cases/${case} content)
  string(JSON call GET "${content}" call)
  string(REGEX REPLACE "[ \t\n]" "" call "${call}")
  file(WRITE ${corpus}/saved_call/${case} "${call}")
endforeach()

file(READ ${run}/accuracy.json content)
foreach(index 0 17)
  string(JSON witness GET "${content}" results ${index} total witnesses worst)
  file(WRITE ${corpus}/saved_witness/${index}.json "${witness}")
endforeach()
