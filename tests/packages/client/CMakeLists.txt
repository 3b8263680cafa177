# Builds the file SOURCE against an installed package.
cmake_minimum_required(VERSION 3.20)
project(client C)
find_package(gpuferry REQUIRED)
add_executable(client ${SOURCE})
target_link_libraries(client PRIVATE gpuferry::gpuferry)
