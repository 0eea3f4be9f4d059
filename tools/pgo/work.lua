-- SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
-- work.lua ROUNDS: a little of everything that Lua does. Prints a checksum.

local seed = 1
local function random(n)
	seed = (seed * 1103515245 + 12345) % 2147483648
	return seed // 65536 % n + 1
end

local function fib(n)
	return n < 2 and n or fib(n - 1) + fib(n - 2)
end

local function tree(depth)
	return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) }
end

local function size(node)
	return node[1] and 1 + size(node[1]) + size(node[2]) or 1
end

local jobs = {
	function()
		return fib(6 + random(4))
	end,
	function()
		return size(tree(1 + random(3)))
	end,
	function()
		local list = {}
		for i = 1, 8 + random(8) do
			list[i] = random(1000)
		end
		table.sort(list, function(a, b) return a > b end)
		return list[1]
	end,
	function()
		local counts, sum = {}, 0
		for word in ("the cat and the hat "):rep(random(3)):gmatch("%a+") do
			counts[word] = (counts[word] or 0) + 1
		end
		for word, count in pairs(counts) do
			sum = sum + #word:upper() * count
		end
		return sum
	end,
	function()
		local composite, primes, limit = {}, 0, 30 + random(30)
		for i = 2, limit do
			if not composite[i] then
				primes = primes + 1
				for j = i * i, limit, i do
					composite[j] = true
				end
			end
		end
		return primes
	end,
	-- Errors and yields both leave C frames by longjmp().
	function()
		local _, thrown = pcall(error, { random(9) })
		return coroutine.wrap(coroutine.yield)(thrown[1])
	end,
}

local sum = 0
for _ = 1, tonumber(arg[1]) do
	sum = (sum * 31 + jobs[random(#jobs)]()) % 1000000007
end
print(sum)
