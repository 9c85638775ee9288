# foldwise::io: the headers under foldwise/io/, with the libraries that they need.
# The installed package reads this file too, when a consumer asks for the component.
if(NOT TARGET nlohmann_json::nlohmann_json)
  find_package(nlohmann_json 3.9 REQUIRED)
endif()
find_package(Iconv REQUIRED)

if(NOT TARGET foldwise::io)
  add_library(foldwise::io INTERFACE IMPORTED GLOBAL)
  target_link_libraries(foldwise::io INTERFACE foldwise::foldwise nlohmann_json::nlohmann_json
                                               Iconv::Iconv)
endif()
