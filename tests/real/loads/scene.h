/* What scene.cpp needs of each library's load. */
#ifndef TESTS_REAL_LOADS_SCENE_H
#define TESTS_REAL_LOADS_SCENE_H

/* Starts the library's own threads, if it has any, and leaves them idle. */
void prepare(void);
/* Takes the lock, calls the function, and lets go. It is the caller that a report should name. */
void use_lock(void (*inside)(void));

#endif
