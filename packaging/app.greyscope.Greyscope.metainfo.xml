<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>app.greyscope.Greyscope</id>
  <name>Greyscope</name>
  <summary>Upscale and filter greyscale images with OpenCL</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT OR Apache-2.0</project_license>
  <description>
    <p>
      Greyscope upscales, denoises and sharpens images whose values mean something: microscopy, astronomy, X-ray and
      scans. It reads TIFF, FITS, DICOM and PNG, and keeps their bit depth, stacks and calibration.
    </p>
    <p>
      It runs on the OpenCL device that you pick, checks every result, and moves the work to the CPU when a driver
      fails. It also builds, runs and compares your own kernels on every device.
    </p>
  </description>
  <launchable type="desktop-id">greyscope.desktop</launchable>
  <provides>
    <binary>greyscope</binary>
  </provides>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="0.1.0" date="2027-01-04"/>
  </releases>
</component>
