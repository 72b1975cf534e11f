-- For wrk: TOOL ARGUMENT FILE_OF_VALUES TOKEN MARK. Only a result that holds MARK counts.
local threads, values, turn = {}, {}, 0
good = 0

function setup(thread) table.insert(threads, thread) end

function init(args)
  tool, argument, mark = args[1], args[2], args[5]
  for line in io.lines(args[3]) do table.insert(values, line) end
  headers = {
    ["Authorization"] = "Bearer " .. args[4],
    ["Content-Type"] = "application/json",
    ["Accept"] = "application/json, text/event-stream",
    ["MCP-Protocol-Version"] = "2026-07-28",
    ["Mcp-Method"] = "tools/call",
    ["Mcp-Name"] = tool,
  }
end

local body = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":{"%s":"%s"},"_meta":'
  .. '{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}'

function request()
  turn = turn + 1
  return wrk.format("POST", nil, headers, body:format(tool, argument, values[turn % #values + 1]))
end

function response(status, _, text)
  if status == 200 and text:find(mark, 1, true) then good = good + 1 end
end

function done(summary, latency)
  local counted = threads[1]:get("good")
  local line = '{"rate":%f,"failed":%d,"p99":%f}'
  print(line:format(counted / summary.duration * 1e6, summary.requests - counted, latency:percentile(99) / 1e3))
end
