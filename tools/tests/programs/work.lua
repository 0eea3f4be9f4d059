-- SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
-- lua5.4 work.lua BUDGET: errors and coroutines make the interpreter longjmp().

local function fib(n)
	if n < 2 then return n end
	return fib(n - 1) + fib(n - 2)
end

local words = coroutine.wrap(function()
	for i = 1, math.huge do coroutine.yield(string.format("%x", i * 7919)) end
end)

for _ = 1, tonumber(arg[1]) // 70 do
	local list = {}
	for i = 1, 8 do list[i] = words():gsub("%d", "%0%0") end
	table.sort(list, function(a, b) return a > b end)
	pcall(error, fib(8))
end
