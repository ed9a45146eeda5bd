/* Writing protocol buffers: only the three wire types that pprof and Perfetto use. */
#ifndef UTIL_REPORT_EXPORT_PROTOBUF_H
#define UTIL_REPORT_EXPORT_PROTOBUF_H

#include "util/base/vec.h"

/* All zeros is an empty message. vec_free() releases one. */
struct message {
	VEC_MEMBERS(uint8_t);
};

/* An item of a packed list, which is then put in its parent as a message is. */
void message_pack(struct message *list, uint64_t number);
/* Leaves out a zero, which is what a reader takes an absent field for. */
void message_put_number(struct message *message, unsigned int field, uint64_t number);
/* For a field whose presence matters, and so is put even if it is zero. */
void message_put_always(struct message *message, unsigned int field, uint64_t number);
void message_put_fixed64(struct message *message, unsigned int field, uint64_t number);
void message_put_bytes(struct message *message, unsigned int field, const void *bytes, size_t size);
void message_put_text(struct message *message, unsigned int field, const char *text);
/* Releases the child, which leaves it empty. */
void message_put_child(struct message *message, unsigned int field, struct message *child);
/* Adds fields that have been encoded before. */
void message_put_fields(struct message *message, const struct message *fields);
/* A child may also be written in place. The first returns what the second needs. */
size_t message_open_child(struct message *message, unsigned int field);
void message_close_child(struct message *message, size_t start);

#endif
