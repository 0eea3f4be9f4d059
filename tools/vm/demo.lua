-- SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
-- Something to profile: calls, strings and a sort. The argument sets its length.
local function fibonacci(n)
	if n < 2 then
		return n
	end
	return fibonacci(n - 1) + fibonacci(n - 2)
end

local words = {}
for i = 1, tonumber(arg[1] or 1000) do
	words[i] = tostring(fibonacci(8) * i)
end
table.sort(words)
