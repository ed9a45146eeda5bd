#include "util/report/export/protobuf.h"

#include <string.h>

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

void message_pack(struct message *list, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		vec_push(list, (uint8_t)(number | 0x80));
	vec_push(list, (uint8_t)number);
}

static void put_tag(struct message *message, unsigned int field, enum wire_type type)
{
	message_pack(message, field << 3 | type);
}

static void put_bytes(struct message *message, unsigned int field, const uint8_t *bytes,
		      size_t size)
{
	put_tag(message, field, WIRE_BYTES);
	message_pack(message, size);
	for (size_t i = 0; i < size; i++)
		vec_push(message, bytes[i]);
}

void message_put_number(struct message *message, unsigned int field, uint64_t number)
{
	if (!number)
		return;
	put_tag(message, field, WIRE_VARINT);
	message_pack(message, number);
}

void message_put_text(struct message *message, unsigned int field, const char *text)
{
	put_bytes(message, field, (const uint8_t *)text, strlen(text));
}

void message_put_child(struct message *message, unsigned int field, struct message *child)
{
	put_bytes(message, field, child->items, child->nr);
	vec_free(child);
}
