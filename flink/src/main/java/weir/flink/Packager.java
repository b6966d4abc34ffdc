package weir.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** For `weir package`: writes OUTPUT as a copy of BRIDGE with native files added. It needs nothing of Flink's. */
public final class Packager {
    static final String FOLDER = "weir/native/";
    static final String INDEX = "index";

    private Packager() {}

    /** OUTPUT BRIDGE [NAME FILE]... */
    public static void main(String[] arguments) {
        try (var out = new ZipOutputStream(Files.newOutputStream(Path.of(arguments[0]))); var bridge = new ZipFile(arguments[1])) {
            out.setLevel(Deflater.BEST_SPEED);
            for (ZipEntry entry : Collections.list(bridge.entries())) {
                out.putNextEntry(new ZipEntry(entry.getName()));
                bridge.getInputStream(entry).transferTo(out);
            }
            var index = new StringBuilder();
            for (int i = 2; i < arguments.length; i += 2) {
                out.putNextEntry(new ZipEntry(FOLDER + arguments[i]));
                Files.copy(Path.of(arguments[i + 1]), out);
                index.append(arguments[i]).append('\n');
            }
            out.putNextEntry(new ZipEntry(FOLDER + INDEX));
            out.write(index.toString().getBytes(UTF_8));
        } catch (IOException problem) {
            System.err.println(problem);
            System.exit(1);
        }
    }
}
