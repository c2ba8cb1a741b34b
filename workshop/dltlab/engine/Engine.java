// Janino, which Spark ships, compiles and runs this file when the engine starts.

import java.io.IOException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connect.service.SparkConnectService;

// Spark Connect's server. Spark's own main class gives each session a class loader of its own, so
// that every update would compile all of Delta's generated code again.
public class Engine {
    public static void main(String[] arguments) throws Exception {
        Thread.currentThread().setContextClassLoader(Engine.class.getClassLoader());
        SparkConnectService.start(SparkSession.builder().getOrCreate().sparkContext());
        Thread.currentThread().join();
    }
}

// Hadoop's own starts `ls` for each file that it lists, to learn an owner and a mode that Spark
// never looks at.
public class LocalFiles extends LocalFileSystem {
    public LocalFiles() {
        super(new WithoutOwners());
    }
}

public class WithoutOwners extends RawLocalFileSystem {
    public FileStatus getFileStatus(Path path) throws IOException {
        return plain(super.getFileStatus(path));
    }

    public FileStatus[] listStatus(Path path) throws IOException {
        FileStatus[] listed = super.listStatus(path);
        for (int i = 0; i < listed.length; i++) {
            listed[i] = plain(listed[i]);
        }
        return listed;
    }

    private static FileStatus plain(FileStatus found) {
        return new FileStatus(
            found.getLen(), found.isDirectory(), found.getReplication(), found.getBlockSize(),
            found.getModificationTime(), found.getPath());
    }
}
