/* Converts pictures with stb, as its input says.  With workers, they take them from one queue.
 * Clearing the album while it is closed leaves no page to turn. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#include <pthread.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

enum { SIDE = 48, CHANNELS = 3, WORKERS = 4 };

struct file {
    unsigned char bytes[4 * SIDE * SIDE * CHANNELS];
    int size;
};

static int pages[2];
struct album {
    int is_open, turns, *page;
} album = {.page = pages};

static void append(void *context, void *bytes, int size) {
    struct file *file = context;
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

__attribute__((noinline)) static unsigned convert(unsigned seed) {
    unsigned char pixels[SIDE * SIDE * CHANNELS];
    for (unsigned i = 0; i < sizeof pixels; i++) {
        seed = seed * 1103515245 + 12345;
        pixels[i] = i / 7 % 200 + (seed >> 29);
    }
    struct file png = {0}, jpeg = {0};
    int width, height, channels;
    stbi_write_png_to_func(append, &png, SIDE, SIDE, CHANNELS, pixels, 0);
    unsigned char *loaded =
        stbi_load_from_memory(png.bytes, png.size, &width, &height, &channels, 0);
    stbi_write_jpg_to_func(append, &jpeg, width, height, channels, loaded, 80);
    free(loaded);
    loaded = stbi_load_from_memory(jpeg.bytes, jpeg.size, &width, &height, &channels, 0);
    unsigned sum = png.size + jpeg.size + loaded[0];
    free(loaded);
    return sum;
}

__attribute__((noinline)) static void obey(int command) {
    if (command == 'o') {
        album.is_open = !album.is_open;
    } else if (command == 'c') {
        if (album.is_open)
            album.page = &pages[1];
        else
            album.page = NULL; /* cause */
    } else if (command == 'x') {
        album.page = NULL;
    } else if (command == 't') {
        album.turns += ++*album.page;
    }
}

static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
static unsigned total;

static void *work(void *unused) {
    for (unsigned sum = 0;;) {
        pthread_mutex_lock(&queue);
        int command = getchar();
        total += sum;
        pthread_mutex_unlock(&queue);
        if (command == EOF)
            return unused;
        sum = convert(command);
    }
}

static void share_out(void) {
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "workers") == 0)
        share_out();
    for (int command; (command = getchar()) != EOF;) {
        obey(command);
        total += convert(command);
    }
    printf("%u\n", total);
}
