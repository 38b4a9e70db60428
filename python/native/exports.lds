{
  global: PyInit_*;
  local: *;
};
