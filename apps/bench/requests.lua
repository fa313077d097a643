-- A script for wrk. It posts the lines of the file $BODIES in turn, waits $PAUSE_MS after each answer,
-- and ends by printing its figures as JSON. Without $BODIES, wrk repeats a GET. If $RATE is above 0,
-- the pause changes so that this many requests are sent in a second.

if os.getenv("BODIES") then
  local requests, sent = {}, 0

  function init()
    for body in io.lines(os.getenv("BODIES")) do
      requests[#requests + 1] = wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body)
    end
  end

  function request()
    sent = sent + 1
    return requests[sent % #requests + 1]
  end
end

local pause = tonumber(os.getenv("PAUSE_MS"))
local rate = tonumber(os.getenv("RATE"))
local second, asked = os.time(), 0

-- The time that answers take slows the requests down too, so the pause is corrected every second.
local function keep_rate()
  asked = asked + 1
  local now = os.time()
  if now == second then return end
  local share = asked / (now - second) / rate
  pause = pause * math.sqrt(math.min(math.max(share, 0.5), 2))
  second, asked = now, 0
end

if pause > 0 then
  -- wrk waits whole milliseconds. Rounding at random gives the right mean, and spreads the requests.
  function delay()
    if rate > 0 then keep_rate() end
    return math.floor(pause * (0.5 + math.random()) + math.random())
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests": %d, "seconds": %f, "failed": %d, "p99_us": %d, "max_us": %d}',
    summary.requests, summary.duration / 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    latency:percentile(99), latency.max))
end
