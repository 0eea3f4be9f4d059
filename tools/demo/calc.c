// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * The program that `make demo` profiles: a calculator, for arm64 Linux with no C
 * library. It has no frame pointers, so its callchains can come only from trace.
 */
#define FUNCTION __attribute__((noinline)) static

struct parser {
	const char *at;
};

FUNCTION long parse_sum(struct parser *parser);

FUNCTION char peek(struct parser *parser)
{
	while (*parser->at == ' ')
		parser->at++;
	return *parser->at;
}

FUNCTION int accept(struct parser *parser, char symbol)
{
	if (peek(parser) != symbol)
		return 0;
	parser->at++;
	return 1;
}

FUNCTION long parse_number(struct parser *parser)
{
	long value = 0;

	while (peek(parser) >= '0' && *parser->at <= '9')
		value = 10 * value + *parser->at++ - '0';
	return value;
}

FUNCTION long parse_factor(struct parser *parser)
{
	long value;

	if (!accept(parser, '('))
		return parse_number(parser);
	value = parse_sum(parser);
	accept(parser, ')');
	return value;
}

FUNCTION long parse_product(struct parser *parser)
{
	long value = parse_factor(parser);

	while (accept(parser, '*'))
		value *= parse_factor(parser);
	return value;
}

FUNCTION long parse_sum(struct parser *parser)
{
	long value = parse_product(parser);

	while (accept(parser, '+'))
		value += parse_product(parser);
	return value;
}

FUNCTION long evaluate(const char *text)
{
	struct parser parser = { text };

	return parse_sum(&parser);
}

/* The entry point. It exits with 0 if every answer was right. */
void start(void);

void start(void)
{
	long wrong = 0;

	for (int i = 0; i < 1000; i++)
		wrong += evaluate("12 * (3 + 45) + (600 + 7) * 8") != 5432;
#ifdef __aarch64__
	__asm__ volatile("mov x0, %0; mov x8, #93; svc #0"
			 :
			 : "r"((long)!!wrong)
			 : "x0", "x8");
#else
	(void)wrong;
#endif
}
