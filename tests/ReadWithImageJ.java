import ij.ImagePlus;
import ij.io.Opener;
import ij.measure.Calibration;
import ij.process.ImageProcessor;
import java.util.ArrayList;
import java.util.List;

/** Prints a line of JSON for each file, with its shape, spacing and values as ImageJ reads them. */
public class ReadWithImageJ {
    public static void main(String[] paths) {
        for (String path : paths) {
            ImagePlus image = new Opener().openImage(path);
            Calibration calibration = image.getCalibration();
            List<Double> values = new ArrayList<>();
            for (int page = 1; page <= image.getStackSize(); page++) {
                ImageProcessor pixels = image.getStack().getProcessor(page);
                for (int index = 0; index < pixels.getPixelCount(); index++) {
                    values.add(calibration.getCValue((double) pixels.getf(index)));
                }
            }
            List<Integer> shape = List.of(
                image.getNFrames(), image.getNSlices(), image.getNChannels(), image.getHeight(), image.getWidth());
            List<Double> spacing = List.of(
                calibration.pixelWidth, calibration.pixelHeight, calibration.pixelDepth, calibration.frameInterval);
            System.out.printf(
                "{\"shape\": %s, \"spacing\": %s, \"units\": [\"%s\", \"%s\"], \"values\": %s}%n",
                shape, spacing, calibration.getUnit(), calibration.getTimeUnit(), values);
        }
    }
}
