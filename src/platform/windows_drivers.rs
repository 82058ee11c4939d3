//! The OpenCL drivers that the registry lists.
#![allow(unsafe_code)]

use std::path::PathBuf;
use std::ptr;

use windows_registry::{Key, LOCAL_MACHINE};
use windows_sys::Win32::Devices::DeviceAndDriverInstallation::{
    DICS_FLAG_GLOBAL, DIGCF_PRESENT, DIREG_DRV, GUID_DEVCLASS_DISPLAY, GUID_DEVCLASS_SOFTWARECOMPONENT,
    SP_DEVINFO_DATA, SetupDiDestroyDeviceInfoList, SetupDiEnumDeviceInfo, SetupDiGetClassDevsW, SetupDiOpenDevRegKey,
};
use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::Registry::KEY_READ;
use windows_sys::core::GUID;

/// Each value is named for a library, and is 0 unless that driver is switched off.
const VENDORS_KEY: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";
/// In the key of a graphics card, or of a piece of software that came with one.
const LIBRARY_VALUE: &str = "OpenCLDriverName";

/// The paths are in lower case, so that a library that is listed twice can be told.
pub fn registered_drivers() -> Vec<PathBuf> {
    let mut libraries = Vec::new();
    for class in [GUID_DEVCLASS_DISPLAY, GUID_DEVCLASS_SOFTWARECOMPONENT] {
        for key in keys_of_present_devices(&class) {
            let Ok(value) = key.get_value(LIBRARY_VALUE) else { continue };
            // Some vendors write a list of texts, of which only the first counts.
            libraries.extend(value.as_wide().split(|&unit| unit == 0).next().map(String::from_utf16_lossy));
        }
    }
    if let Ok(vendors) = LOCAL_MACHINE.open(VENDORS_KEY) {
        for (library, value) in vendors.values().into_iter().flatten() {
            if u32::try_from(value).is_ok_and(|switch| switch == 0) {
                libraries.push(library);
            }
        }
    }
    let paths = libraries.iter().filter(|library| !library.is_empty()).map(|library| library.to_lowercase().into());
    // Uninstallers often leave their entry behind. A bare name is for Windows to look for.
    paths.filter(|path: &PathBuf| path.is_relative() || path.exists()).collect()
}

/// The registry also keeps the keys of cards that were taken out long ago, so Windows is asked which are there.
fn keys_of_present_devices(class: &GUID) -> Vec<Key> {
    let mut keys = Vec::new();
    let mut device = SP_DEVINFO_DATA { cbSize: size_of::<SP_DEVINFO_DATA>() as u32, ..Default::default() };
    // SAFETY: `device` states its size, and an invalid list has no first device. Each key is open, and has one owner.
    unsafe {
        let list = SetupDiGetClassDevsW(class, ptr::null(), ptr::null_mut(), DIGCF_PRESENT);
        let mut index = 0;
        while SetupDiEnumDeviceInfo(list, index, &mut device) != 0 {
            let key = SetupDiOpenDevRegKey(list, &device, DICS_FLAG_GLOBAL, 0, DIREG_DRV, KEY_READ);
            if key != INVALID_HANDLE_VALUE {
                keys.push(Key::from_raw(key));
            }
            index += 1;
        }
        SetupDiDestroyDeviceInfoList(list);
    }
    keys
}
