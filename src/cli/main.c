#include "cli/commands.h"

int main(int argc, char **argv) {
    return weir_main(argc, argv);
}
