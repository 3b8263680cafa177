# The wheel: the extension, and in lib/ the library, the command and what `gpuferry run` preloads.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)
python_add_library(_native MODULE USE_SABI 3.11 WITH_SOABI
                   native/module.c native/submit.c native/dlpack.c native/pages.c
                   native/images.c native/rings.c native/shares.c native/finalizers.c)
target_link_libraries(_native PRIVATE gpuferry)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib C_VISIBILITY_PRESET hidden)
set_target_properties(gpuferry_cli PROPERTIES INSTALL_RPATH $ORIGIN)
set_target_properties(gpuferry PROPERTIES VERSION ${PROJECT_VERSION_MAJOR}) # a wheel has no links

install(TARGETS _native DESTINATION gpuferry COMPONENT python)
install(TARGETS gpuferry gpuferry_cli gpuferry_preload
        LIBRARY DESTINATION gpuferry/lib COMPONENT python NAMELINK_SKIP
        RUNTIME DESTINATION gpuferry/lib COMPONENT python)
