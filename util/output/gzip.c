#include "util/output/gzip.h"

#include <limits.h>

#define ZLIB_CONST
#include <zlib.h>

#include "util/base/alloc.h"

#define WITH_GZIP_HEADER 16
#define MEMORY_LEVEL	 8 /* zlib's default, which it does not export */

/* With these arguments, zlib can only fail for want of memory. */
void gzip_write(FILE *stream, const void *bytes, size_t size)
{
	z_stream zlib = { .next_in = bytes };
	int result = deflateInit2(&zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
				  MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	while (result == Z_OK) {
		unsigned char out[BUFSIZ];

		if (!zlib.avail_in) {
			zlib.avail_in = (uInt)MIN(size, UINT_MAX);
			size -= zlib.avail_in;
		}
		zlib.next_out = out;
		zlib.avail_out = sizeof(out);
		result = deflate(&zlib, size ? Z_NO_FLUSH : Z_FINISH);
		fwrite(out, 1, sizeof(out) - zlib.avail_out, stream);
	}
	if (result != Z_STREAM_END || deflateEnd(&zlib) != Z_OK)
		out_of_memory();
}
