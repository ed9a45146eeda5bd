#include "util/report/export/protobuf.h"

#include <endian.h>
#include <string.h>

#define LONGEST_VARINT 10

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
};

/* Returns the end of the message, where there is now room for that many bytes. */
static uint8_t *make_room(struct message *message, size_t size)
{
	if (!message->items || message->nr + size > message->capacity) {
		message->capacity = 2 * (message->nr + size);
		message->items = must_resize(message->items, message->capacity, 1);
	}
	return message->items + message->nr;
}

static size_t encode_varint(uint8_t *bytes, uint64_t number)
{
	size_t size = 0;

	for (; number >= 0x80; number >>= 7)
		bytes[size++] = (uint8_t)(number | 0x80);
	bytes[size] = (uint8_t)number;
	return size + 1;
}

static void append(struct message *message, const void *bytes, size_t size)
{
	if (size)
		memcpy(make_room(message, size), bytes, size);
	message->nr += size;
}

void message_pack(struct message *list, uint64_t number)
{
	size_t size = encode_varint(make_room(list, LONGEST_VARINT), number);

	list->nr += size;
}

static void put_tag(struct message *message, unsigned int field, enum wire_type type)
{
	message_pack(message, field << 3 | type);
}

void message_put_always(struct message *message, unsigned int field, uint64_t number)
{
	put_tag(message, field, WIRE_VARINT);
	message_pack(message, number);
}

void message_put_number(struct message *message, unsigned int field, uint64_t number)
{
	if (number)
		message_put_always(message, field, number);
}

void message_put_fixed64(struct message *message, unsigned int field, uint64_t number)
{
	uint64_t bytes = htole64(number);

	put_tag(message, field, WIRE_FIXED64);
	append(message, &bytes, sizeof(bytes));
}

void message_put_bytes(struct message *message, unsigned int field, const void *bytes, size_t size)
{
	put_tag(message, field, WIRE_BYTES);
	message_pack(message, size);
	append(message, bytes, size);
}

void message_put_text(struct message *message, unsigned int field, const char *text)
{
	message_put_bytes(message, field, text, strlen(text));
}

void message_put_child(struct message *message, unsigned int field, struct message *child)
{
	message_put_bytes(message, field, child->items, child->nr);
	vec_free(child);
}

void message_put_fields(struct message *message, const struct message *fields)
{
	append(message, fields->items, fields->nr);
}

size_t message_open_child(struct message *message, unsigned int field)
{
	message_put_bytes(message, field, NULL, 0);
	return message->nr;
}

/* One byte has been left for its size, which is enough for most. */
void message_close_child(struct message *message, size_t start)
{
	uint8_t prefix[LONGEST_VARINT];
	size_t size = message->nr - start, more = encode_varint(prefix, size) - 1;

	if (more) {
		uint8_t *child = make_room(message, more) - size;

		memmove(child + more, child, size);
		memcpy(child, prefix + 1, more);
		message->nr += more;
	}
	message->items[start - 1] = prefix[0];
}
