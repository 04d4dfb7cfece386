/* Lets Debian's libomp, which was built for glibc, load on musl. Only platforms.sh uses it. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

long __sysconf(int name) { return sysconf(name); }

int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void* dso) {
    return pthread_atfork(prepare, parent, child);
}

char* __strncpy_chk(char* to, const char* from, size_t count, size_t capacity) {
    return strncpy(to, from, count);
}

int __vfprintf_chk(FILE* file, int flag, const char* format, va_list values) {
    return vfprintf(file, format, values);
}

int __vsnprintf_chk(
    char* to, size_t count, int flag, size_t capacity, const char* format, va_list values
) {
    return vsnprintf(to, count, format, values);
}
