local outages = {}

-- Those of `models` that are failing.
function outages.among(models)
  local failing = {}
  for _, model in ipairs(models) do
    if redis.call("EXISTS", key("outage", model)) == 1 then
      table.insert(failing, model)
    end
  end
  return failing
end
