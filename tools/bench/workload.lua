-- SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
--
-- lua5.4 workload.lua ROUNDS: keeps the interpreter, its libraries, its garbage
-- collector and the C library busy, on data that never repeats.

math.randomseed(1)

local function word()
	local letters = {}
	for i = 1, math.random(2, 7) do
		letters[i] = string.char(96 + math.random(26))
	end
	return table.concat(letters)
end

local function tree(depth)
	if depth == 0 or math.random(5) == 1 then
		return math.random(2) == 1 and word() or math.random(1000) / 8
	end
	local node = {}
	for _ = 1, math.random(4) do
		node[word() .. "_"] = tree(depth - 1)
	end
	return node
end

local function serialise(value)
	if type(value) ~= "table" then
		return string.format("%q", value)
	end
	local fields = {}
	for key, child in pairs(value) do
		fields[#fields + 1] = key .. "=" .. serialise(child)
	end
	table.sort(fields)
	return "{" .. table.concat(fields, ",") .. "}"
end

local function primes(limit)
	local composite, count = {}, 0
	for n = 2, limit do
		if not composite[n] then
			count = count + 1
			for multiple = n * n, limit, n do
				composite[multiple] = true
			end
		end
	end
	return count
end

local total = 0
for _ = 1, tonumber(arg[1]) do
	local text = serialise(tree(5))
	assert(serialise(load("return " .. text)()) == text)

	local words = {}
	for found in text:gmatch("%a+") do
		words[#words + 1] = found:upper()
	end
	table.sort(words, function(a, b) return #a < #b or #a == #b and a < b end)
	total = total + #words + primes(math.random(300))
end
print(total)
