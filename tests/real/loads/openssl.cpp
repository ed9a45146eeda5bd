/* The lock of OpenSSL's store of certificates. */
#include <openssl/x509_vfy.h>

#include "scene.h"

static X509_STORE *store;

void prepare()
{
	store = X509_STORE_new();
}

void use_lock(void (*inside)())
{
	X509_STORE_lock(store);
	inside();
	X509_STORE_unlock(store);
}
