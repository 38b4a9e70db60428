{
  global: heddle*;
  local: *;
};
