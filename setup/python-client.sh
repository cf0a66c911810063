# shellcheck shell=bash disable=SC2154
# The Python client's wheel, and an environment that has it installed, for its tests and its benchmark.

# What the wheel is made from.
WHEEL_SOURCES=(edge-client/python edge-client/c native/CMakeLists.txt native/cmake native/include native/src proto)

build_wheel() {
  local wanted stamp=build/python-wheel/.edgeseal-built
  wanted=$(cd "$package" && find "${WHEEL_SOURCES[@]}" \( -name test -o -name __pycache__ \) -prune -o \
    -type f -exec cksum {} + | sort | cksum)
  [[ ! -e $stamp || $(<$stamp) != "$wanted" ]] || return 0
  rm -rf build/python-wheel
  # With a folder of its own for the objects, a change compiles only what it touches.
  step "building the Python client" pip3 wheel --disable-pip-version-check --no-deps --wheel-dir build/python-wheel \
    --config-settings "build-dir=$root/build/python-objects" "$package/edge-client/python"
  echo "$wanted" >$stamp
}

install_python_client() {
  local wanted home=build/python-client requirements=$package/edge-client/python/test/requirements.txt
  build_wheel
  wanted=$(python3 -VV | cat - "$requirements" | cksum)
  if [[ ! -e $home/.edgeseal-installed || ! -x $home/bin/python || $(<$home/.edgeseal-installed) != "$wanted" ]]; then
    step "installing what the Python client needs" make_python_environment "$requirements" $home
    echo "$wanted" >$home/.edgeseal-installed
  fi
  if cmp -s build/python-wheel/.edgeseal-built $home/.edgeseal-built; then return; fi
  step "installing the Python client" pip3 --python $home/bin/python install --disable-pip-version-check \
    --no-deps --force-reinstall build/python-wheel/*.whl
  cp build/python-wheel/.edgeseal-built $home
}
