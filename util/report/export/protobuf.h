/* Writing protocol buffers: only the two wire types that pprof's schema uses. */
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
void message_put_text(struct message *message, unsigned int field, const char *text);
/* Releases the child, which leaves it empty. */
void message_put_child(struct message *message, unsigned int field, struct message *child);

#endif
