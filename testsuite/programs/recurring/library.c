/* A shared library for host.c, which forgets its way as the host does. */
int level, *gauge = &level;

void adjust(int event) {
    if (event == 'u')
        level |= 1;
    else if (event == 'd')
        level &= 2;
    else if (event == 'z')
        gauge = 0; /* cause */
}
