-- A wrk script that posts the file args[1] and counts the valid responses. A valid response has
-- status 200, has the header args[2] unless that is "", and contains every further argument.
local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  wrk.method = "POST"
  wrk.body = assert(io.open(args[1])):read("*a")
  expected_header = args[2]
  expected_substrings = { unpack(args, 3) }
  valid_count = 0
end

function response(status, headers, body)
  if status ~= 200 or (expected_header ~= "" and not headers[expected_header]) then
    return
  end
  for _, substring in ipairs(expected_substrings) do
    if not body:find(substring, 1, true) then
      return
    end
  end
  valid_count = valid_count + 1
end

function done(summary)
  local total_valid = 0
  for _, thread in ipairs(threads) do
    total_valid = total_valid + thread:get("valid_count")
  end
  local socket_errors = summary.errors.connect + summary.errors.read + summary.errors.write
  local total_invalid = summary.requests - total_valid + socket_errors
  print(string.format("counted: %d %d %f", total_valid, total_invalid, summary.duration / 1e6))
end
